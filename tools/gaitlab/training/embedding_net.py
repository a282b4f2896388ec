"""The gait embedding network and its losses."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitnode.cues.embedding import STRIPS

STRIP_SIZE = 64
PEAK_SNIPPETS = 8  # a maximum grows with its count, so it is taken over about as many as in training, and averaged
TRIPLET_MARGIN = 0.2
COSINE_SCALE = 16
TRAIT_WEIGHT, PAIR_WEIGHT = 0.5, 0.35


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm, ReLU."""
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class EmbeddingNet(nn.Module):
    """Snippets (walks, snippets, 3 frames, 64, 40) in 0..1 to strips (walks, 16, 64).

    The early layers see each snippet; the wide ones run once a walk, after pooling over time. It is shallow on
    purpose: strips that see more of the body learn the same things, and do worse on other cameras.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(layer(3, 32, 5, 2), layer(32, 64, 3, 2))
        self.place = nn.Parameter(torch.zeros(1, 64, STRIPS, 10))  # lets shared kernels tell a knee from an elbow
        self.pose = layer(64, 64)
        self.widen = layer(64, 128, 1)
        self.merge = layer(256, 128, 1)
        self.body = layer(128, 128)
        self.head = layer(128, 256, 1)
        self.column_weights = nn.Parameter(torch.ones(STRIPS, 1, 10, 256))  # a chest is not a back
        self.projections = nn.Parameter(torch.randn(STRIPS, 256, STRIP_SIZE) * 0.03)

    def forward(self, snippets: Tensor) -> Tensor:
        maps = self.stem(snippets.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        maps = maps + self.pose(maps + self.place)
        # With a row for each snippet, pooling over time is plain 2-D pooling, which every engine has tuned.
        rows = self.widen(_regridded(maps, len(snippets), snippets.shape[1]))
        groups = rows.permute(0, 2, 3, 1).unflatten(1, (-1, min(snippets.shape[1], PEAK_SNIPPETS)))
        pooled = torch.cat([groups.amax(2).mean(1), groups.mean((1, 2))], 2)[:, None].permute(0, 3, 1, 2)
        maps = _regridded(self.merge(pooled), len(snippets), STRIPS)
        maps = self.head(maps + self.body(maps)).permute(2, 0, 3, 1)  # 16, walks, 10, 256
        strips: Tensor = (maps.amax(2) + (maps * self.column_weights).mean(2)) @ self.projections
        return strips.transpose(0, 1)


def _regridded(maps: Tensor, count: int, rows: int) -> Tensor:
    """The same places and channels as so many maps of so many rows. With channels last, an engine moves nothing."""
    return maps.permute(0, 2, 3, 1).reshape(count, rows, -1, maps.shape[1]).permute(0, 3, 1, 2)


class EmbeddingLoss(nn.Module):
    """Three demands on a batch of strips (walks, 16, 64), of which only the visible ones count.

    1. Each strip alone tells who walks: a cosine classifier behind a batch norm (Luo et al. 2019). Invented people are
       never seen in two batches, so their classes' centres follow from their traits.
    2. Each strip is nearer to its own person's than to others': the batch-all triplet loss.
    3. With `pairs`: by all strips together, every true pair beats every false pair, as one threshold needs.
    """

    def __init__(self, people: int, traits: int) -> None:
        super().__init__()
        self.neck = nn.BatchNorm1d(STRIPS * STRIP_SIZE, affine=False)
        # Tiny, so that the first steps turn them to a trained network's classes, and not the network to them.
        self.centres = nn.Parameter(torch.randn(STRIPS, STRIP_SIZE, people) * 5e-4)
        self.trait_centres = nn.Parameter(torch.randn(STRIPS, STRIP_SIZE, traits) * 2e-4)

    def forward(
        self, strips: Tensor, visible: Tensor, recorded: Tensor, invented: Tensor, cast: Tensor, *, pairs: bool
    ) -> Tensor:
        """The walks of the `recorded` people come first, then those of the `invented`: rows of `cast`'s traits."""
        sizes = [len(recorded), len(invented)]
        people = torch.cat([recorded, -1 - invented])
        same = people[:, None] == people
        centred = self.neck(strips.flatten(1)).view_as(strips)
        (real, made_up), (real_visible, made_up_visible) = torch.split(centred, sizes), torch.split(visible, sizes)
        return (
            _classifier_loss(real, real_visible, self.centres, recorded, smoothing=0.1)
            + TRAIT_WEIGHT * _classifier_loss(made_up, made_up_visible, self.trait_centres @ cast.T, invented, 0)
            + _triplet_loss(strips, visible, same)
            + pairs * PAIR_WEIGHT * _pair_loss(centred, visible, same)
        )


def _classifier_loss(strips: Tensor, visible: Tensor, centres: Tensor, own: Tensor, smoothing: float) -> Tensor:
    logits = COSINE_SCALE * functional.normalize(strips, dim=2).transpose(0, 1) @ functional.normalize(centres, dim=1)
    losses = functional.cross_entropy(
        logits.flatten(0, 1), own.repeat(STRIPS), label_smoothing=smoothing, reduction="none"
    )
    return (losses * visible.T.flatten()).mean()


def _triplet_loss(strips: Tensor, visible: Tensor, same: Tensor) -> Tensor:
    by_strip, seen = strips.transpose(0, 1), visible.T
    distances = torch.cdist(by_strip, by_strip)
    anchors, positives = torch.nonzero(same & ~torch.eye(len(same), dtype=torch.bool, device=same.device)).T
    counted = ~same[anchors] * (seen[:, anchors] * seen[:, positives])[..., None] * seen[:, None]
    excess = (distances[:, anchors, positives, None] - distances[:, anchors] + TRIPLET_MARGIN).relu() * counted
    return (excess.sum((1, 2)) / (excess > 0).sum((1, 2)).clamp(min=1)).mean()


def _pair_loss(strips: Tensor, visible: Tensor, same: Tensor) -> Tensor:
    flat = functional.normalize((strips * visible[..., None]).flatten(1), dim=1)
    logits = COSINE_SCALE * flat @ flat.T
    return functional.softplus(logits[(~same).triu(1)].logsumexp(0) - logits[same.triu(1)]).mean()
