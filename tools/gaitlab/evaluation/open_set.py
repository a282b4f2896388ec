"""CASIA-B with strangers: who gets a name, and whether `confidence` is honest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.evaluation.replay import Alarms, Names, Probe, Trial, matcher_of
from gaitlab.evaluation.shares import Share, share_of
from gaitlab.parallel import with_progress
from gaitnode.cues.models import Models

VIEWS = (0, 54, 90)  # head-on, oblique and from the side: early attempts at all eleven would double the cost
GALLERY_SIZES = (1, 5, 25, 49)
CONFIDENCE_EDGES = (0, 0.1, 0.5, 0.7, 0.9, 0.99, 1)


@dataclass(frozen=True)
class Setting:
    people: int
    same_view: bool
    names: Names
    alarms: Alarms


@dataclass(frozen=True)
class ConfidenceBand:
    walks: str  # which ones
    stated: float  # their mean confidence, in percent
    right: Share  # how often the best candidate was the walker


@dataclass(frozen=True)
class OpenSet:
    settings: list[Setting]
    confidence: list[ConfidenceBand]


def open_set(models: Models, walks: Mapping[Recording, Probe]) -> OpenSet:
    """Galleries that would leave nobody to be the stranger are left out."""
    people: dict[str, dict[Recording, Probe]] = {}
    for recording, walk in walks.items():
        if recording.view in VIEWS:
            people.setdefault(recording.person, {})[recording] = walk
    trials: dict[tuple[int, bool], list[Trial]] = {}
    rounds = [(size, view) for size in GALLERY_SIZES for view in VIEWS]
    for size, view in with_progress(rounds, "Judging strangers", len(rounds)):
        for same_view, trial in _play(models, list(people.values()), size, view):
            trials.setdefault((size, same_view), []).append(trial)
    settings = [
        Setting(*key, Names.given(trials[key]), Alarms.raised(trials[key]))
        for key in sorted(trials, key=lambda key: (not key[1], key))
    ]
    return OpenSet(settings, _bands([trial for group in trials.values() for trial in group]))


def _play(
    models: Models, people: Sequence[Mapping[Recording, Probe]], size: int, view: int
) -> Iterator[tuple[bool, Trial]]:
    """People stand in a ring. Each is a stranger to the gallery of the next `size`, whose first member walks by too.

    So everyone is tried equally often, and half of all walks are strangers', as `confidence` assumes.
    """
    rng = np.random.default_rng([size, view])
    ring = [people[i] for i in rng.permutation(len(people)) if any(r.enrols and r.view == view for r in people[i])]
    for start in range(len(ring) if size < len(ring) else 0):
        stranger, *members = (ring[(start + step) % len(ring)] for step in range(size + 1))
        matcher = matcher_of((own[r] for own in members for r in own if r.enrols and r.view == view), models)
        for visitor in (stranger, members[0]):
            here = [r for r in visitor if not r.enrols and r.view == view]
            elsewhere = [r for r in visitor if not r.enrols and r.view != view]
            for probe in here + [elsewhere[i] for i in rng.permutation(len(elsewhere))[: len(here)]]:
                yield probe.view == view, visitor[probe].past(matcher)


def _bands(trials: Sequence[Trial]) -> list[ConfidenceBand]:
    decided = [(trial.person, trial.naming() or trial.whole) for trial in trials]
    groups = {
        f"confidence {low:g} to {high:g}": [(person, m) for person, m in decided if low < m.confidence <= high]
        for low, high in pairwise(CONFIDENCE_EDGES)
    }
    groups["given a likely person"] = [(person, match) for person, match in decided if match.likely]
    groups["given a name"] = [(person, match) for person, match in decided if match.accepted]
    return [
        ConfidenceBand(label, round(100 * float(np.mean([match.confidence for _, match in group])), 2), right)
        for label, group in groups.items()
        if (right := share_of((person, match.candidates[0].identity == person) for person, match in group))
    ]
