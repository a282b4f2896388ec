"""The gait embedding network and its losses."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitnode.cues.embedding import STRIPS

STRIP_SIZE = 64
PEAK_SNIPPETS = 8  # a maximum grows with its count, so it is taken over about as many as in training, and averaged
TRIPLET_MARGIN = 0.2
COSINE_SCALE = 16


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


class IdentityLoss(nn.Module):
    """Per strip: batch-all triplet loss, plus a cosine classifier behind a batch norm (Luo et al. 2019)."""

    def __init__(self, people: int) -> None:
        super().__init__()
        self.neck = nn.BatchNorm1d(STRIPS * STRIP_SIZE, affine=False)
        self.centres = nn.Parameter(torch.randn(STRIPS, STRIP_SIZE, people) * 0.05)

    def forward(self, strips: Tensor, people: Tensor) -> Tensor:
        by_strip = strips.transpose(0, 1)
        distances = torch.cdist(by_strip, by_strip)
        same = people[:, None] == people
        anchors, positives = torch.nonzero(same & ~torch.eye(len(people), dtype=torch.bool, device=same.device)).T
        excess = (distances[:, anchors, positives, None] - distances[:, anchors] + TRIPLET_MARGIN).relu() * ~same[
            anchors
        ]
        triplet = (excess.sum((1, 2)) / (excess > 0).sum((1, 2)).clamp(min=1)).mean()

        return triplet + _cosine_loss(self.neck, strips, self.centres, people, smoothing=0.1)


class TraitLoss(nn.Module):
    """The same classifier for invented people, who are never seen twice: their centres follow from their traits."""

    def __init__(self, traits: int) -> None:
        super().__init__()
        self.neck = nn.BatchNorm1d(STRIPS * STRIP_SIZE, affine=False)
        self.centres = nn.Parameter(torch.randn(STRIPS, STRIP_SIZE, traits) * 0.02)

    def forward(self, strips: Tensor, people: Tensor) -> Tensor:
        """`people` (people, traits) are the walkers in order, then any number of others to tell them from."""
        own = torch.arange(len(strips), device=strips.device)
        return _cosine_loss(self.neck, strips, self.centres @ people.T, own, smoothing=0)


def _cosine_loss(neck: nn.Module, strips: Tensor, centres: Tensor, own: Tensor, smoothing: float) -> Tensor:
    directions = functional.normalize(neck(strips.flatten(1)).view_as(strips), dim=2).transpose(0, 1)
    logits = COSINE_SCALE * directions @ functional.normalize(centres, dim=1)
    return functional.cross_entropy(logits.flatten(0, 1), own.repeat(STRIPS), label_smoothing=smoothing)
