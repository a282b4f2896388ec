"""Building a dictionary of actions."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.datasets.weizmann import read_weizmann
from gaitlab.discriminant import fit_whitening
from gaitnode.arrays import Floats, Image
from gaitnode.errors import GaitError
from gaitnode.gait.action import WALK
from gaitnode.gait.fitted import pack
from gaitnode.gait.segments import segment_vectors
from gaitnode.gait.walk import RATE, SIZE, Walk

MOST_SEGMENTS = 24  # of one clip
VARIANTS = 5  # distorted copies of each Weizmann clip, of which three segments are kept
MOST_WALKS = 3000  # from CASIA-B, of which one segment is kept


def fit_actions(labelled: Sequence[tuple[str, Walk]]) -> bytes:
    """The content of `actions.npz`, from (action, clip) pairs. Walking must be among them, named "walk"."""
    return _dictionary((name, segment_vectors(walk, MOST_SEGMENTS)) for name, walk in labelled)


def fit_standard_actions(weizmann: Path, walks: Sequence[Recording]) -> bytes:
    """The shipped dictionary. Weizmann's walkers are all brisk and side-on, so CASIA-B's are added."""
    rng = np.random.default_rng(0)
    examples = []
    for clip in read_weizmann(weizmann):
        examples.append((clip.action, segment_vectors(clip.walk)))
        for _ in range(VARIANTS):
            varied = distort(clip.walk, rng, slowness=rng.uniform(0.85, 1.15))
            examples.append((clip.action, rng.permutation(segment_vectors(varied, 6))[:3]))
    for index in rng.permutation(len(walks))[:MOST_WALKS]:
        walk = walks[index].walk()
        start = rng.integers(max(len(walk.times) - int(RATE), 1))
        second = Walk.of(walk.silhouettes[start : start + int(RATE)])
        slowness = rng.uniform(1.15, 2.3) if rng.random() < 0.4 else rng.uniform(0.85, 1.15)
        examples.append((WALK, segment_vectors(distort(second, rng, slowness), 1)))
    return _dictionary(examples)


def distort(walk: Walk, rng: np.random.Generator, slowness: float) -> Walk:
    """The walk as another camera might see it: mirrored, at a low frame rate, with ragged masks and unsteady boxes."""
    rate = rng.choice([10, 15, RATE, RATE])
    times = np.arange(0, np.ptp(walk.times) * slowness + 1e-6, 1 / rate)
    seen = walk.nearest(walk.times[0] + times / slowness)
    masks = walk.facing_left[seen]
    if rng.random() < 0.25:
        masks = masks[..., ::-1]
    _, tops, widths, heights = walk.boxes[seen].T
    steps = 4 * np.pi * times / slowness / 1.1
    # Each end of the box bobs with the steps, drifts as the walker nears or leaves, and jitters.
    head, feet = (
        rng.uniform(0, 0.025) * np.sin(steps + rng.uniform(0, 2 * np.pi))
        + rng.normal(0, 0.05) * times / max(times[-1], 1)
        + rng.normal(0, rng.uniform(0, 0.012), len(times))
        for _ in range(2)
    )
    columns = -abs(walk.speed) * heights.mean() * times  # the masks face left
    boxes = np.column_stack([columns, tops + heights * head, widths, heights * (1 + feet - head)])
    return Walk(_ragged(masks, rng), times, boxes)


def _ragged(masks: Image, rng: np.random.Generator) -> Image:
    """Thicker or thinner, with an outline that flickers."""
    sheet = cv2.GaussianBlur(masks.reshape(-1, SIZE).astype(np.float32), (0, 0), rng.uniform(0.5, 1.3))
    noise = cv2.resize(rng.normal(0, rng.uniform(0, 0.25), (len(sheet) // 4, SIZE // 4)), sheet.shape[::-1])
    solid = (sheet + noise > rng.uniform(0.3, 0.6)) & (sheet > 0.02)
    ragged: Image = solid.reshape(masks.shape).astype(np.uint8)
    return ragged


def _dictionary(examples: Iterable[tuple[str, Floats]]) -> bytes:
    actions, segments = [], []
    for action, vectors in examples:
        actions += [action] * len(vectors)
        segments.append(vectors)
    names, labels = np.unique(actions, return_inverse=True)
    if WALK not in names.tolist() or len(names) < 2:
        raise GaitError(f'a dictionary needs clips of a second or more of "{WALK}" and of at least one other action')
    entries = np.vstack(segments)
    whitening = fit_whitening(entries, labels)
    return pack({"names": names, "labels": labels, "vectors": entries.astype(np.float16), "whitening": whitening})
