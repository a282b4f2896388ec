"""Training the perceptron that notices a hidden head or hidden legs."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import nn

from gaitlab.datasets.casia import Recording
from gaitlab.parallel import with_progress
from gaitlab.synthetic.mannequins.filming import film
from gaitlab.synthetic.mannequins.traits import invent_people
from gaitlab.training import augment
from gaitnode.arrays import Floats, Image
from gaitnode.gait.fitted import pack
from gaitnode.gait.hidden import mean_shape
from gaitnode.gait.walk import SIZE

STEPS, BATCH = 8000, 256
POSES = 10  # of each walk, over about a stride
CUTS_PER_WALK = 4
RECORDED_PER_INVENTED = 4
NOISE = 0.08  # on the mean silhouette, so that no single block is relied on
# All that makes a whole body look short of a head or of legs, so that it is not taken for one.
DISGUISES = (
    *augment.CLOTHES,
    (augment.lens, 0.7),
    (augment.from_above, 0.15),
    (augment.smear, 0.1),
    (augment.damage, 0.15),
    (augment.camouflage, 0.2),
)


def fit_hidden(recordings: Sequence[Recording], steps: int = STEPS) -> bytes:
    """The content of `hidden.npz`."""
    rng = np.random.default_rng(0)
    count = len(recordings) + len(recordings) // RECORDED_PER_INVENTED
    walks = with_progress(_walks(recordings, rng), "Hiding heads and legs", count)
    examples = [_cut(walk, rng) for walk in walks for _ in range(CUTS_PER_WALK)]
    shapes, shares = (torch.tensor(np.array(column), dtype=torch.float32) for column in zip(*examples, strict=True))

    torch.manual_seed(0)
    layers = nn.Linear(shapes.shape[1], 128), nn.Linear(128, 64), nn.Linear(64, 2)
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps + 1)
    for _ in range(steps):
        batch = torch.randint(len(shapes), (BATCH,))
        guesses = network(shapes[batch] + NOISE * torch.randn(shapes.shape[1]))
        # Below nothing is as good as nothing. The absolute error gives the median, so doubt gives no half-hidden head.
        errors = torch.where(shares[batch] > 0, (guesses - shares[batch]).abs(), guesses.relu())
        optimiser.zero_grad()
        torch.autograd.backward(errors.mean())
        optimiser.step()
        schedule.step()
    weights = {f"weights {n}": layer.weight.detach().half().numpy() for n, layer in enumerate(layers)}
    return pack(weights | {f"biases {n}": layer.bias.detach().numpy() for n, layer in enumerate(layers)})


def _walks(recordings: Sequence[Recording], rng: np.random.Generator) -> Iterator[Image]:
    for recording in recordings:
        moments = rng.integers(len(recording.packed)) + np.arange(POSES) * rng.uniform(2.3, 3)
        yield np.unpackbits(recording.packed[moments.astype(int) % len(recording.packed)], axis=2) * np.uint8(255)
    for person in invent_people(len(recordings) // RECORDED_PER_INVENTED, rng):
        yield film(person, np.arange(POSES) * 0.11, rng, rng)


def _cut(frames: Image, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The mean silhouette with some rows lost, or none, and the shares that were lost of the head and the legs."""
    head, legs = rng.integers(2, 32, 2) * (rng.random(2) < 0.3)
    if head + legs > SIZE // 2:
        head, legs = head // 2, legs // 2
    seen = augment.by_chance(frames, rng, *DISGUISES).copy()
    seen[:, :head] = seen[:, SIZE - legs :] = 0
    # A segmenter rounds the cut off, as it does every other corner.
    seen = augment.realigned(augment.by_chance(seen, rng, (augment.outline, 0.6)))
    return mean_shape(seen // 255), np.array([head, legs]) / SIZE
