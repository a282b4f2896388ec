"""Weizmann's protocols: classify each video by a dictionary built without it, or without its actor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gaitlab.datasets.weizmann import Clip
from gaitlab.discriminant import fit_whitening
from gaitnode.gait.action import Dictionary, Metric, vote
from gaitnode.gait.segments import segment_vectors


@dataclass(frozen=True)
class ActionRates:
    segments: float  # percent right
    clips: float  # percent right, after the vote
    mistakes: tuple[tuple[str, str, str], ...]  # each wrong clip's person, action and label


def action_rates(clips: Sequence[Clip]) -> dict[str, ActionRates]:
    """By what is left out, with the node's metric; then with the two that it was derived from."""
    rates = {"video": leave_one_out(clips, "video"), "person": leave_one_out(clips, "person")}
    others: tuple[Metric, ...] = ("log-euclidean", "riemannian")
    return rates | {f"video, {metric} metric": leave_one_out(clips, "video", metric) for metric in others}


def leave_one_out(clips: Sequence[Clip], unit: Literal["video", "person"], metric: Metric = "whitened") -> ActionRates:
    """The whitening is refitted for each fold too."""
    segments = [segment_vectors(clip.walk) for clip in clips]
    vectors = np.vstack(segments)
    sources = np.repeat(np.arange(len(clips)), [len(rows) for rows in segments])
    names, actions = np.unique([clip.action for clip in clips], return_inverse=True)
    labels = actions[sources]
    folds = sources if unit == "video" else np.array([clip.person for clip in clips])[sources]
    found, distances = np.empty_like(labels), np.empty(len(labels))
    for fold in np.unique(folds):
        rest = folds != fold
        whitening = fit_whitening(vectors[rest], labels[rest])
        dictionary = Dictionary(vectors[rest], labels[rest], whitening, metric)
        found[~rest], distances[~rest] = dictionary.nearest(vectors[~rest])
    voted = [(clips[i], str(names[vote(found[sources == i], distances[sources == i])])) for i in np.unique(sources)]
    mistakes = tuple((clip.person, clip.action, name) for clip, name in voted if name != clip.action)
    return ActionRates(100 * float(np.mean(found == labels)), 100 * (len(voted) - len(mistakes)) / len(clips), mistakes)
