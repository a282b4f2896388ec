"""Training the mask refiner."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gaitlab.datasets.casia import Recording
from gaitlab.synthetic.mannequins.filming import film
from gaitlab.synthetic.mannequins.traits import invent_people
from gaitlab.training.composites import Composer
from gaitlab.training.embedding import FEWEST_FRAMES
from gaitlab.training.refiner_net import RefinerChances, RefinerNet, refiner_loss
from gaitlab.training.run import Run
from gaitnode.arrays import Image
from gaitnode.gait.walk import Walk
from gaitnode.video.files import read_frames
from gaitnode.vision.refiner import CROP_HEIGHT, CROP_WIDTH

STEPS = 52_000
OTHER_POSES_WEIGHT = 8  # brings Weizmann's 93 clips to a tenth of the examples
BATCH = 32
ROUND_STEPS, USES = 600, 3  # an example costs more to compose than to learn from, so a round uses each several times
MOST_FRAMES = 100  # of each clip


def train_refiner(
    walks: Sequence[Recording], other_poses: Sequence[Walk], scenes: Sequence[Path], nobody: Sequence[Path], run: Run
) -> None:
    """People may cross the `scenes`; only other things move in `nobody`."""
    poses = [recording.packed for recording in walks if len(recording.packed) >= FEWEST_FRAMES]
    rng = np.random.default_rng(run.seed)
    invented = invent_people(len(poses) // 3, rng)
    poses += [np.packbits(film(person, np.arange(8) / 7, rng, rng), axis=2) for person in invented]
    poses += [np.packbits(walk.silhouettes, axis=2) for walk in other_poses] * OTHER_POSES_WEIGHT
    backgrounds = [np.median(_spread_frames(clip), axis=0).astype(np.uint8)[None] for clip in scenes]
    backgrounds += [_spread_frames(clip) for clip in nobody]
    torch.manual_seed(run.seed)
    network = RefinerNet()

    @lru_cache(1)
    def examples(round_number: int) -> list[Tensor]:
        composer = Composer(poses, backgrounds, np.random.default_rng([run.seed, 0, round_number + 1]))
        drawn = [composer.example() for _ in range(BATCH * min(ROUND_STEPS, run.steps) // USES)]
        return list(map(run.tensor, zip(*drawn, strict=True)))

    def loss_of(step: int, rng: np.random.Generator) -> Tensor:
        drawn = examples((step - 1) // ROUND_STEPS)
        chosen = run.tensor(rng.integers(len(drawn[0]), size=BATCH))
        crops, masks, counts = (values[chosen] for values in drawn)
        if rng.random() < 0.5:
            crops, masks = crops.flip(-1), masks.flip(-1)
        mask_logits, count_logits = network(crops)
        return refiner_loss(mask_logits, count_logits, masks.float(), counts)

    run.fit("refiner", network, loss_of, with_parts=network, data=[*poses, *backgrounds])
    run.export("refiner", RefinerChances(network), (1, 2, CROP_HEIGHT, CROP_WIDTH))


def _spread_frames(clip: Path) -> Image:
    """Evenly spread over a clip of unknown length, in bounded memory."""
    kept: list[Image] = []
    stride = 1
    for number, frame in enumerate(read_frames(clip)):
        if number % stride == 0 and (not kept or frame.luma.shape == kept[0].shape):
            kept.append(frame.luma.copy())
        if len(kept) > MOST_FRAMES:
            kept, stride = kept[::2], 2 * stride
    return np.array(kept)
