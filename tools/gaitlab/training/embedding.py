"""Training the gait embedding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gaitlab.datasets.casia import Recording
from gaitlab.synthetic.mannequins.filming import film
from gaitlab.synthetic.mannequins.traits import TRAIT_COUNT, invent_people
from gaitlab.training.augment import camera, spoil, vary
from gaitlab.training.embedding_net import EmbeddingNet, IdentityLoss, TraitLoss
from gaitlab.training.run import Run
from gaitnode.arrays import Floats, Image, Integers
from gaitnode.cues.embedding import COLUMNS, SNIPPET_OFFSETS, SNIPPETS
from gaitnode.errors import GaitError
from gaitnode.gait.walk import RATE, SIZE

STEPS = 33_000
PEOPLE_PER_BATCH, WALKS_PER_PERSON, SNIPPETS_PER_WALK = 6, 3, 6
INVENTED_PER_BATCH, BYSTANDERS = 16, 240
TRAIT_WEIGHT = 0.5
FEWEST_FRAMES = 15
CLOTHING_ODDS = {"nm": 1.0, "bg": 1.5, "cl": 2.5}  # coats and bags are the rarer walks, and the harder
MIRROR_CHANCES = {0: 0.5, 180: 0.5, 18: 0.15, 162: 0.15}  # head-on, a node cannot tell which way to face a walker


def train_embedding(recordings: Sequence[Recording], run: Run) -> None:
    """Each batch is half recorded walks and half invented ones. Those are always new, or they get learnt by heart."""
    usable = [recording for recording in recordings if len(recording.packed) >= FEWEST_FRAMES]
    people = [[r for r in usable if r.person == name] for name in sorted({r.person for r in usable})]
    if len(people) < 2:
        raise GaitError("training the embedding needs walks of at least two people")
    odds = [np.array([CLOTHING_ODDS.get(r.clothing, 1.0) for r in own]) for own in people]
    torch.manual_seed(run.seed)
    network, identity_loss, trait_loss = EmbeddingNet(), IdentityLoss(len(people)), TraitLoss(TRAIT_COUNT)

    def loss_of(_: int, rng: np.random.Generator) -> Tensor:
        chosen = rng.choice(len(people), min(PEOPLE_PER_BATCH, len(people)), replace=False)
        recorded = [
            _recorded_walk(people[person][walk], rng)
            for person in chosen
            for walk in rng.choice(len(people[person]), WALKS_PER_PERSON, p=odds[person] / odds[person].sum())
        ]
        cast = invent_people(INVENTED_PER_BATCH + BYSTANDERS, rng)
        batch = recorded + [_invented_walk(person, rng) for person in cast[:INVENTED_PER_BATCH]]
        snippets = run.tensor([np.split(frames[..., COLUMNS], SNIPPETS_PER_WALK) for frames in batch])
        real, made_up = network(snippets.float() / 255).split([len(recorded), INVENTED_PER_BATCH])
        owners = run.tensor(chosen.repeat(WALKS_PER_PERSON))
        value: Tensor = identity_loss(real, owners) + TRAIT_WEIGHT * trait_loss(made_up, run.tensor(cast))
        return value

    parts = nn.ModuleList([network, identity_loss, trait_loss])
    run.fit("embedding", network, loss_of, parts, data=(r.packed for r in recordings))
    run.export("embedding", network, (1, SNIPPETS, len(SNIPPET_OFFSETS), SIZE, COLUMNS.stop - COLUMNS.start))


def _recorded_walk(recording: Recording, rng: np.random.Generator) -> Image:
    frames = np.unpackbits(recording.packed[_snippet_frames(len(recording.packed), rng)], axis=2) * np.uint8(255)
    if rng.random() < MIRROR_CHANCES.get(recording.view, 0):
        frames = np.roll(frames[..., ::-1], 1, axis=2)
    return vary(np.ascontiguousarray(frames), rng)


def _invented_walk(person: Floats, rng: np.random.Generator) -> Image:
    distinct, order = np.unique(_snippet_frames(int(2 * RATE), rng), return_inverse=True)
    frames = spoil(film(person, distinct / RATE, rng), rng)[order]
    return camera(frames, rng) if rng.random() < 0.2 else frames


def _snippet_frames(count: int, rng: np.random.Generator) -> Integers:
    """Which of a walk's frames make a few snippets that cover about one stride, at a slightly different pace."""
    span, pace = min(count - 5, rng.uniform(22, 30)), rng.uniform(0.8, 1.2)
    start = 2 + rng.uniform(0, count - 5 - span)
    middles = start + (np.arange(SNIPPETS_PER_WALK) + rng.random(SNIPPETS_PER_WALK)) * span / SNIPPETS_PER_WALK
    chosen: Integers = np.rint(middles[:, None] + pace * RATE * SNIPPET_OFFSETS).astype(int).clip(0, count - 1)
    return chosen.ravel()
