"""The gait embedding network and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitnode.gait.embedding import STRIPS

STRIP_SIZE = 64
TRIPLET_MARGIN = 0.2
COSINE_SCALE = 16


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm, ReLU."""
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class EmbeddingNet(nn.Module):
    """Snippets (walks, snippets, 3 frames, 64, 40) in 0..1 to strips (walks, 16, 64).

    The early layers see each snippet; the wide ones run once a walk, after pooling over time.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(layer(3, 32, 5, 2), layer(32, 64, 3, 2))
        self.row_bias = nn.Parameter(torch.zeros(1, 64, STRIPS, 1))  # lets shared kernels tell a knee from an elbow
        self.pose = layer(64, 64)
        self.widen = layer(64, 128, 1)
        self.merge = layer(256, 128, 1)
        self.body = layer(128, 128)
        self.head = layer(128, 256, 1)
        self.projections = nn.Parameter(torch.randn(STRIPS, 256, STRIP_SIZE) * 0.03)

    def forward(self, snippets: Tensor) -> Tensor:
        maps = self.stem(snippets.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        maps = maps + self.pose(maps + self.row_bias)
        # With a row for each snippet, pooling over time is plain 2-D pooling, which every engine has tuned.
        rows = self.widen(torch.unflatten(maps.flatten(2), 0, snippets.shape[:2]).transpose(1, 2))
        window = (snippets.shape[1], 1)
        pooled = torch.cat([functional.max_pool2d(rows, window), functional.avg_pool2d(rows, window)], 1)
        maps = self.merge(pooled).reshape(len(snippets), -1, *maps.shape[2:])
        maps = self.head(maps + self.body(maps)).permute(2, 0, 3, 1)  # 16, walks, 10, 256
        strips: Tensor = (maps.amax(2) + maps.mean(2)) @ self.projections
        return strips.transpose(0, 1)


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

        directions = functional.normalize(self.neck(strips.flatten(1)).view_as(strips), dim=2).transpose(0, 1)
        logits = COSINE_SCALE * directions @ functional.normalize(self.centres, dim=1)
        return triplet + functional.cross_entropy(logits.flatten(0, 1), people.repeat(STRIPS), label_smoothing=0.1)
