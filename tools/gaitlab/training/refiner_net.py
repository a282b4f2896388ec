"""The mask refiner network and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitlab.training.embedding_net import layer
from gaitnode.vision.background import BRIGHTNESS_FLOOR
from gaitnode.vision.refiner import CROP_HEIGHT, CROP_WIDTH, SEVERAL

CELL = 4


class RefinerNet(nn.Module):
    """A small U-Net. Crops (n, frame and background, 96, 64), in grey levels, to logits of:

    the person nearest the centre (n, 96, 64), and the head count there (n, nobody / one / several).
    It works on cells of 4 x 4 pixels, since engines are slow at large maps with few channels.
    """

    def __init__(self) -> None:
        super().__init__()
        cells = nn.Conv2d(4 * CELL, 48, (CELL, 1), (CELL, 1), bias=False)
        self.cells = nn.Sequential(cells, nn.BatchNorm2d(48), nn.ReLU(inplace=True))
        self.quarter = _separable(48, 32)
        self.eighth = nn.Sequential(layer(32, 32, 3, 2), layer(32, 32), layer(32, 32))
        self.whole = nn.Sequential(layer(32, 64, 3, 2), layer(64, 64), layer(64, 32))
        self.place = nn.Parameter(torch.zeros(1, 32, 12, 8))  # tells the centre from the margins
        self.up_eighth = layer(32, 32)
        self.up_quarter = nn.Sequential(_separable(32, 32), _separable(32, 48))
        self.outline = nn.Sequential(_separable(48, 48), nn.Conv2d(48, CELL**2, 1))
        self.count = nn.Sequential(layer(32, 64, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 3))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        pixels = crops.flatten(1)
        level = pixels.mean(1, keepdim=True)
        frame, background = ((pixels - level) * (3 / (level + BRIGHTNESS_FLOOR))).chunk(2, 1)
        change = frame - background
        planes = frame, background, torch.tanh(4 * change), torch.tanh(8 * change.abs())
        inputs = torch.cat([plane.reshape(len(crops), CROP_HEIGHT, -1, CELL) for plane in planes], 3)
        cells = self.cells(inputs.permute(0, 3, 1, 2))
        quarter = self.quarter(cells)
        eighth = self.eighth(quarter) + self.place
        whole = self.whole(eighth)
        body = self.up_quarter(quarter + _doubled(self.up_eighth(eighth + _doubled(whole))))
        cells = self.outline(cells + body)  # the outline's finest detail tells people apart
        # A pixel shuffle, in the one form that exports as a single cheap transpose.
        rows = cells.permute(0, 2, 3, 1).reshape(-1, CROP_WIDTH // CELL, CELL, CELL).transpose(1, 2)
        return rows.reshape(-1, CROP_HEIGHT, CROP_WIDTH), self.count(whole)


class RefinerChances(nn.Module):
    """The refiner as a node runs it: one row of probabilities, the three head counts and then the mask."""

    def __init__(self, network: RefinerNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor) -> Tensor:
        mask, count = self.network(crops)
        return torch.cat([count.softmax(1), mask.sigmoid().flatten(1)], 1)


def _separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False), layer(inputs, outputs, 1))


def _doubled(maps: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(maps, scale_factor=2.0)
    return doubled


def refiner_loss(mask_logits: Tensor, count_logits: Tensor, masks: Tensor, counts: Tensor) -> Tensor:
    pixels = functional.binary_cross_entropy_with_logits(mask_logits, masks, reduction="none").mean((1, 2))
    # Where people overlap, which pixel is whose is partly unknowable, and the frame is left out anyway.
    weights = torch.where(counts == SEVERAL, 0.3, 1.0)
    return 10 * (weights * pixels).mean() + 0.5 * functional.cross_entropy(count_logits, counts)
