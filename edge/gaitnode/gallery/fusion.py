"""From the cues' distances to a score for each person, and the score that a name takes."""

from collections.abc import Mapping
from typing import Self

import msgspec
import numpy as np

from gaitnode.arrays import Floats
from gaitnode.cues.appearance import APPEARANCE

ALL_CUES = "all"
FALSE_NAME_RATE = 0.01
LOOKS = (1.4, 2.4, 4.0)  # seconds of walking at which a name may be given early
EARLY_MARGIN = 1.0  # the extra score that an early look needs
RIVAL_MARGIN = 2.3  # a name must be ten times likelier than all the other names together
PEERS = 3.0  # with this many other people in the gallery, comparing with them counts half
NEAREST = 0.1  # of a stranger's distance; nearer than this is a walk meeting itself, and adds nothing
LONG_ENOUGH = 4.0  # seconds; the calibration has no longer walks


class CueWeights(msgspec.Struct, frozen=True):
    usual: float  # the distance to a stranger
    absolute: float  # of closeness itself, where there are few people to compare with
    among_peers: float  # what that weight changes by as the gallery grows
    relative: float  # of being closer than the other people in the gallery, which carries over between cameras
    margin: float  # of being closer than the closest of them: look-alikes come in groups
    briefness: float  # what the absolute weight changes by for a short walk
    offset: float  # for having an opinion at all
    novelty: float = 0.0  # of looking unlike the enrolment: a resemblance that survives that is seldom chance
    when_novel: float = 0.0  # what the absolute weight then changes by


class Fusion(msgspec.Struct, frozen=True):
    """A logistic model. A score is the log of how much likelier this person is than a stranger."""

    cues: dict[str, CueWeights]
    bias: tuple[float, float, float]  # constant, by peers, by briefness
    leaks: dict[
        int, float
    ]  # by gallery size n: a stranger reaches score s, at any look, in n * leak * exp(-s) of walks

    @classmethod
    def read(cls, content: bytes) -> dict[str, Self]:
        """One for `ALL_CUES`, and one for each cue alone."""
        return {
            name: msgspec.convert(fields, cls, str_keys=True) for name, fields in msgspec.json.decode(content).items()
        }

    @property
    def leader(self) -> str:
        """The cue with the most weight."""
        return max(self.cues, key=lambda name: self.cues[name].relative + self.cues[name].margin)

    def scores(self, distances: Mapping[str, Floats], seconds: float) -> Floats:
        """Distances (people,) by cue and by appearance to scores; minus infinity for those whom no cue measured."""
        appearance = distances[APPEARANCE]
        scores = np.full(len(appearance), context(len(appearance), seconds) @ self.bias)
        measured = np.zeros(len(scores), np.bool_)
        for name in filter(distances.__contains__, self.cues):
            usual, *weights = msgspec.structs.astuple(self.cues[name])
            scores += evidence(distances[name] / usual, appearance, seconds) @ weights
            measured |= ~np.isnan(distances[name])
        return np.where(measured, scores, -np.inf)

    def least_score(self, people: int, false_name_rate: float) -> float:
        """What a name takes. Every enrolled person is one more chance for a stranger to resemble someone."""
        leak = np.interp(people, list(self.leaks), list(self.leaks.values()))
        return float(np.log(leak * max(people, 1) / false_name_rate))


def needed_score(scores: Floats, least: float, *, final: bool) -> float:
    """What the best of these scores must reach, given its rivals and whether more looks will follow."""
    rivals = np.logaddexp.reduce(np.sort(scores)[:-1], initial=-np.inf)
    return float(max(least, rivals + RIVAL_MARGIN) + (0 if final else EARLY_MARGIN))


def confidence(scores: Floats) -> float:
    """The probability of the best candidate, if half of all walks are strangers' and the rest evenly spread."""
    return float(np.exp(scores.max() - np.logaddexp.reduce(scores, initial=np.log(len(scores)))))


def context(people: int, seconds: float) -> Floats:
    """1, how far peers can be relied on, and how brief the walk is."""
    return np.array([1, (people - 1) / (people - 1 + PEERS), 1 / min(max(seconds, 0.8), LONG_ENOUGH) - 0.5])


def evidence(distances: Floats, appearance: Floats, seconds: float) -> Floats:
    """One cue's distances (people,), about 1 for a stranger, to the terms (people, 8) that `CueWeights` weigh."""
    known = ~np.isnan(distances)
    closeness = -np.log(np.maximum(np.where(known, distances, 1), NEAREST))
    count = max(1, int(known.sum()))
    _, peers, briefness = context(count, seconds)
    lead = closeness - (closeness.sum() - closeness) / max(1, count - 1)
    second, best = np.sort(closeness[known])[-2:] if count > 1 else (0, 0)
    margin = closeness - np.where(closeness < best, best, second)
    novelty = peers * (appearance - 0.5)  # without peers, everyone on an odd camera may resemble the enrolled
    relative = peers * closeness, peers * lead, peers * margin
    terms: Floats = np.column_stack([closeness, *relative, briefness * closeness, known, novelty, novelty * closeness])
    return terms * known[:, None]
