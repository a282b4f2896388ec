"""Training the gait embedding.

In a batch, several people are seen under each of a few conditions: a view, clothes, a camera and its faults. So the
hardest false pairs share everything but the person, and true pairs share nothing else.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gaitlab.datasets.casia import Recording
from gaitlab.synthetic.mannequins.filming import film
from gaitlab.synthetic.mannequins.traits import TRAIT_COUNT, invent_people
from gaitlab.training.augment import by_chance, lens, spoil, vary
from gaitlab.training.embedding_net import EmbeddingLoss, EmbeddingNet
from gaitlab.training.run import Run
from gaitnode.arrays import Floats, Image, Integers
from gaitnode.cues.embedding import COLUMNS, SNIPPET_OFFSETS, SNIPPETS, visible_strips
from gaitnode.errors import GaitError
from gaitnode.gait.walk import RATE, SIZE

STEPS = 42_000
PAIRS_FROM = 0.75  # of a run from scratch; asked of a weak network, the pair loss keeps it from learning at all
RECORDED_PEOPLE, RECORDED_CONDITIONS = 5, 4
INVENTED_PEOPLE, INVENTED_CONDITIONS = 4, 3
BYSTANDERS = 250  # more invented people, who are not filmed, to tell the others from
SNIPPETS_PER_WALK = 6
FEWEST_FRAMES = 15
CLOTHING_CHANCES = {"nm": 0.45, "bg": 0.2, "cl": 0.35}  # coats and bags are the rarer walks, and the harder
MIRROR_CHANCES = {0: 0.5, 180: 0.5, 18: 0.15, 162: 0.15}  # head-on, a node cannot tell which way to face a walker


def train_embedding(recordings: Sequence[Recording], run: Run) -> None:
    """A third of each batch is invented people. Those are always new, or they get learnt by heart."""
    usable = [recording for recording in recordings if len(recording.packed) >= FEWEST_FRAMES]
    people = [[r for r in usable if r.person == name] for name in sorted({r.person for r in usable})]
    if len(people) < 2:
        raise GaitError("training the embedding needs walks of at least two people")
    views = sorted({recording.view for recording in usable})
    torch.manual_seed(run.seed)
    network, loss = EmbeddingNet(), EmbeddingLoss(len(people), TRAIT_COUNT)

    def loss_of(step: int, rng: np.random.Generator) -> Tensor:
        chosen = rng.choice(len(people), min(RECORDED_PEOPLE, len(people)), replace=False)
        cast = invent_people(INVENTED_PEOPLE + BYSTANDERS, rng)
        walks = [
            _recorded_walk(people[person], views, rng, np.random.default_rng(seed))
            for seed in rng.integers(2**32, size=RECORDED_CONDITIONS)
            for person in chosen
        ] + [
            _invented_walk(person, rng, np.random.default_rng(seed))
            for seed in rng.integers(2**32, size=INVENTED_CONDITIONS)
            for person in cast[:INVENTED_PEOPLE]
        ]
        snippets = np.array([np.split(frames[..., COLUMNS], SNIPPETS_PER_WALK) for frames in walks])
        owners = np.tile(chosen, RECORDED_CONDITIONS), np.tile(np.arange(INVENTED_PEOPLE), INVENTED_CONDITIONS)
        strips = network(run.tensor(snippets).float() / 255)
        pairs = run.start is not None or step > PAIRS_FROM * run.steps
        value: Tensor = loss(strips, *map(run.tensor, (visible_strips(snippets), *owners, cast)), pairs=pairs)
        return value

    run.fit("embedding", network, loss_of, nn.ModuleList([network, loss]), data=(r.packed for r in recordings))
    run.export("embedding", network, (1, SNIPPETS, len(SNIPPET_OFFSETS), SIZE, COLUMNS.stop - COLUMNS.start))


def _recorded_walk(
    own: Sequence[Recording], views: Sequence[int], rng: np.random.Generator, conditions: np.random.Generator
) -> Image:
    view, clothing = conditions.choice(views), conditions.choice([*CLOTHING_CHANCES], p=[*CLOTHING_CHANCES.values()])
    fitting = [r for r in own if r.view == view and r.clothing == clothing] or own
    recording = fitting[int(rng.integers(len(fitting)))]
    frames = np.unpackbits(recording.packed[_snippet_frames(len(recording.packed), rng)], axis=2) * np.uint8(255)
    if conditions.random() < MIRROR_CHANCES.get(recording.view, 0):
        frames = np.roll(frames[..., ::-1], 1, axis=2)
    return vary(np.ascontiguousarray(frames), conditions)


def _invented_walk(person: Floats, rng: np.random.Generator, conditions: np.random.Generator) -> Image:
    distinct, order = np.unique(_snippet_frames(int(2 * RATE), rng), return_inverse=True)
    frames = by_chance(film(person, distinct / RATE, rng, conditions), conditions, (lens, 0.25))
    return spoil(frames, conditions)[order]


def _snippet_frames(count: int, rng: np.random.Generator) -> Integers:
    """Which of a walk's frames make a few snippets that cover about one stride, at a slightly different pace."""
    span, pace = min(count - 5, rng.uniform(22, 30)), rng.uniform(0.8, 1.2)
    start = 2 + rng.uniform(0, count - 5 - span)
    middles = start + (np.arange(SNIPPETS_PER_WALK) + rng.random(SNIPPETS_PER_WALK)) * span / SNIPPETS_PER_WALK
    chosen: Integers = np.rint(middles[:, None] + pace * RATE * SNIPPET_OFFSETS).astype(int).clip(0, count - 1)
    return chosen.ravel()
