"""The mask refiner network and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitlab.training.embedding_net import layer
from gaitnode.vision.refiner import SEVERAL


class RefinerNet(nn.Module):
    """A small U-Net. Crops (n, frame and background, 96, 64), in grey levels, to logits of:

    the person nearest the centre (n, 96, 64), and the head count there (n, nobody / one / several).
    """

    def __init__(self) -> None:
        super().__init__()
        self.half_size = layer(4, 16, 3, 2)
        self.quarter = nn.Sequential(layer(16, 24, 3, 2), layer(24, 24))
        self.eighth = nn.Sequential(layer(24, 48, 3, 2), layer(48, 48))
        self.whole = nn.Sequential(layer(48, 64, 3, 2), layer(64, 64), layer(64, 48))
        self.place = nn.Parameter(torch.zeros(1, 48, 12, 8))  # tells the centre from the margins
        self.up_eighth = layer(48, 24)
        self.up_quarter = layer(24, 16)
        self.up_half = nn.Sequential(layer(16, 8), nn.Conv2d(8, 4, 3, padding=1), nn.PixelShuffle(2))
        self.count = nn.Sequential(layer(48, 64, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 3))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        level = crops.mean((1, 2, 3), keepdim=True)
        relative = (crops - level) * (3 / (level + 25))
        change = relative[:, :1] - relative[:, 1:]
        inputs = torch.cat([relative, torch.tanh(4 * change), torch.tanh(8 * change.abs())], 1)
        half = self.half_size(inputs.contiguous(memory_format=torch.channels_last))
        quarter = self.quarter(half)
        eighth = self.eighth(quarter) + self.place
        whole = self.whole(eighth)
        maps = self.up_eighth(eighth + _doubled(whole))
        maps = self.up_quarter(quarter + _doubled(maps))
        return self.up_half(half + _doubled(maps))[:, 0], self.count(whole)


class RefinerChances(nn.Module):
    """The refiner as a node runs it: one row of probabilities, the three head counts and then the mask."""

    def __init__(self, network: RefinerNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor) -> Tensor:
        mask, count = self.network(crops)
        return torch.cat([count.softmax(1), mask.sigmoid().flatten(1)], 1)


def _doubled(maps: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(maps, scale_factor=2.0)
    return doubled


def refiner_loss(mask_logits: Tensor, count_logits: Tensor, masks: Tensor, counts: Tensor) -> Tensor:
    pixels = functional.binary_cross_entropy_with_logits(mask_logits, masks, reduction="none").mean((1, 2))
    # Where people overlap, which pixel is whose is partly unknowable, and the frame is left out anyway.
    weights = torch.where(counts == SEVERAL, 0.3, 1.0)
    return 10 * (weights * pixels).mean() + 0.5 * functional.cross_entropy(count_logits, counts)
