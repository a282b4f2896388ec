"""Training the gait embedding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gaitlab.datasets.casia import Recording
from gaitlab.training.augment import Wardrobe, vary
from gaitlab.training.embedding_net import EmbeddingNet, IdentityLoss
from gaitlab.training.run import Run
from gaitnode.arrays import Image, Integers
from gaitnode.errors import GaitError
from gaitnode.gait.embedding import COLUMNS, SNIPPET_OFFSETS, SNIPPETS
from gaitnode.gait.walk import RATE, SIZE

STEPS = 24_000
PEOPLE_PER_BATCH, WALKS_PER_PERSON = 8, 4
SNIPPETS_PER_WALK = 12  # half as many train twice as fast, to a clearly worse network
FEWEST_FRAMES = 15
CLOTHING_ODDS = {"nm": 1.0, "bg": 1.5, "cl": 2.5}  # coats and bags are the rarer walks, and the harder
MIRROR_CHANCES = {0: 0.5, 180: 0.5, 18: 0.15, 162: 0.15}  # head-on, a node cannot tell which way to face a walker


def train_embedding(recordings: Sequence[Recording], run: Run) -> None:
    batches = Batches(recordings)
    torch.manual_seed(run.seed)
    network, loss = EmbeddingNet(), IdentityLoss(len(batches.people))

    def loss_of(rng: np.random.Generator) -> Tensor:
        snippets, people = map(run.tensor, batches.draw(rng))
        value: Tensor = loss(network(snippets.float() / 255), people)
        return value

    run.fit("embedding", network, loss_of, nn.ModuleList([network, loss]), data=(r.packed for r in recordings))
    run.export("embedding", network, (1, SNIPPETS, len(SNIPPET_OFFSETS), SIZE, COLUMNS.stop - COLUMNS.start))


class Batches:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        usable = [recording for recording in recordings if len(recording.packed) >= FEWEST_FRAMES]
        self.people = [[r for r in usable if r.person == name] for name in sorted({r.person for r in usable})]
        if len(self.people) < 2:
            raise GaitError("training the embedding needs walks of at least two people")
        self._odds = [np.array([CLOTHING_ODDS.get(r.clothing, 1.0) for r in own]) for own in self.people]
        self._wardrobe = Wardrobe(usable)

    def draw(self, rng: np.random.Generator) -> tuple[Image, Integers]:
        """Snippets (walks, snippets, 3, 64, 40), 0 or 255, and whose each walk is."""
        chosen = rng.choice(len(self.people), min(PEOPLE_PER_BATCH, len(self.people)), replace=False)
        walks = [
            self._snippets(self.people[person][walk], rng)
            for person in chosen
            for odds in [self._odds[person]]
            for walk in rng.choice(len(odds), WALKS_PER_PERSON, p=odds / odds.sum())
        ]
        return np.array(walks), chosen.repeat(WALKS_PER_PERSON)

    def _snippets(self, recording: Recording, rng: np.random.Generator) -> Image:
        """They cover a stride or two, at a slightly different pace."""
        count = len(recording.packed)
        span, pace = min(count - 5, rng.uniform(24, 50)), rng.uniform(0.8, 1.2)
        start = 2 + rng.uniform(0, count - 5 - span)
        middles = start + (np.arange(SNIPPETS_PER_WALK) + rng.random(SNIPPETS_PER_WALK)) * span / SNIPPETS_PER_WALK
        chosen = np.rint(middles[:, None] + pace * RATE * SNIPPET_OFFSETS).astype(int).clip(0, count - 1)
        frames = np.unpackbits(recording.packed[chosen.ravel()], axis=2) * np.uint8(255)
        frames = self._wardrobe.dress(frames, recording.view, rng)
        if rng.random() < MIRROR_CHANCES.get(recording.view, 0):
            frames = np.roll(frames[..., ::-1], 1, axis=2)
        return vary(frames, rng)[..., COLUMNS].reshape(*chosen.shape, SIZE, -1)
