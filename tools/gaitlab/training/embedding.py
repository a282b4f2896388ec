"""Training the gait embedding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gaitlab.datasets.casia import Recording
from gaitlab.training.augment import vary
from gaitlab.training.embedding_net import EmbeddingNet, IdentityLoss
from gaitlab.training.run import Run
from gaitnode.arrays import Image
from gaitnode.errors import GaitError
from gaitnode.gait.embedding import COLUMNS, SNIPPET_OFFSETS, SNIPPETS
from gaitnode.gait.walk import RATE, SIZE

STEPS = 18_000
PEOPLE_PER_BATCH, WALKS_PER_PERSON, SNIPPETS_PER_WALK = 8, 4, 6
FEWEST_FRAMES = 15
CLOTHING_ODDS = {"nm": 1.0, "bg": 1.5, "cl": 2.5}  # coats and bags are the rarer walks, and the harder
MIRROR_CHANCES = {0: 0.5, 180: 0.5, 18: 0.15, 162: 0.15}  # head-on, a node cannot tell which way to face a walker


def train_embedding(recordings: Sequence[Recording], run: Run) -> None:
    usable = [recording for recording in recordings if len(recording.packed) >= FEWEST_FRAMES]
    people = [[r for r in usable if r.person == name] for name in sorted({r.person for r in usable})]
    if len(people) < 2:
        raise GaitError("training the embedding needs walks of at least two people")
    odds = [np.array([CLOTHING_ODDS.get(r.clothing, 1.0) for r in own]) for own in people]
    torch.manual_seed(run.seed)
    network, loss = EmbeddingNet(), IdentityLoss(len(people))

    def loss_of(rng: np.random.Generator) -> Tensor:
        chosen = rng.choice(len(people), min(PEOPLE_PER_BATCH, len(people)), replace=False)
        batch = [
            _sample(people[person][walk], rng)
            for person in chosen
            for walk in rng.choice(len(people[person]), WALKS_PER_PERSON, p=odds[person] / odds[person].sum())
        ]
        value: Tensor = loss(network(run.tensor(batch).float() / 255), run.tensor(chosen.repeat(WALKS_PER_PERSON)))
        return value

    run.fit("embedding", network, loss_of, nn.ModuleList([network, loss]), data=(r.packed for r in recordings))
    run.export("embedding", network, (1, SNIPPETS, len(SNIPPET_OFFSETS), SIZE, COLUMNS.stop - COLUMNS.start))


def _sample(recording: Recording, rng: np.random.Generator) -> Image:
    """A few snippets that cover about one stride, at a slightly different pace."""
    count = len(recording.packed)
    span, pace = min(count - 5, rng.uniform(22, 30)), rng.uniform(0.8, 1.2)
    start = 2 + rng.uniform(0, count - 5 - span)
    middles = start + (np.arange(SNIPPETS_PER_WALK) + rng.random(SNIPPETS_PER_WALK)) * span / SNIPPETS_PER_WALK
    chosen = np.rint(middles[:, None] + pace * RATE * SNIPPET_OFFSETS).astype(int).clip(0, count - 1)
    frames = np.unpackbits(recording.packed[chosen.ravel()], axis=2) * np.uint8(255)
    if rng.random() < MIRROR_CHANCES.get(recording.view, 0):
        frames = np.roll(frames[..., ::-1], 1, axis=2)
    return vary(np.ascontiguousarray(frames), rng)[..., COLUMNS].reshape(*chosen.shape, SIZE, -1)
