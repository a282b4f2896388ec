"""Playing walks past many galleries: each is described once, and judged by the node's rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gaitlab.evaluation.shares import Share, share_of
from gaitnode.arrays import Floats
from gaitnode.cues.cue import Cue
from gaitnode.cues.models import Models
from gaitnode.gait.rhythm import rhythm_of
from gaitnode.gait.walk import Walk
from gaitnode.gallery.fusion import ALL_CUES, FALSE_NAME_RATE, LOOKS, Fusion, confidence, needed_score
from gaitnode.gallery.matcher import Signature, distances_of, fit_cues, signature


class Look(NamedTuple):
    seconds: float
    signature: Signature


class Measured(NamedTuple):
    seconds: float
    distances: dict[str, Floats]  # by cue, from each of a gallery's people


@dataclass(frozen=True, eq=False)
class Described:
    person: str
    whole: Look
    early: Sequence[Look] = ()
    steady: bool = True  # a node gives no name to a walk without a steady stride

    @classmethod
    def of(cls, person: str, walk: Walk, cues: Mapping[str, Cue], *, early: bool) -> Self:
        whole = Look(walk.seconds, signature(walk, cues))
        return cls(person, whole, early_looks(walk, cues) if early else (), steady=rhythm_of(walk) is not None)


def early_looks(walk: Walk, cues: Mapping[str, Cue]) -> list[Look]:
    """The walk as it stood each time that a node would have tried for a name."""
    parts = [walk.until(walk.times[0] + seconds) for seconds in LOOKS if seconds < walk.seconds]
    return [Look(part.seconds, signature(part, cues)) for part in parts if rhythm_of(part)]


def scores_by(fusion: Fusion, looks: Sequence[Measured]) -> list[Floats]:
    """Everyone's score (people,) at each look."""
    return [fusion.scores(look.distances, look.seconds) for look in looks]


class Decision(NamedTuple):
    best: str
    named: bool
    confidence: float


@dataclass(frozen=True)
class Visit:
    """One walk past one gallery, as one cue or the fusion scores it."""

    walk: Described
    people: list[str]
    fusion: Fusion
    scores: list[Floats]  # (people,) at each early look, then at the end

    @property
    def enrolled(self) -> bool:
        return self.walk.person in self.people

    @property
    def best(self) -> str | None:
        """The first candidate for the whole walk, if there is one."""
        return self.people[self.scores[-1].argmax()] if np.isfinite(self.scores[-1].max()) else None

    @property
    def rank(self) -> float:
        """The walker's place among the candidates, from 1; infinite if they are not among them."""
        own = self.scores[-1][self.people.index(self.walk.person)] if self.enrolled else -np.inf
        return float((self.scores[-1] >= own).sum()) if np.isfinite(own) else np.inf

    def decision(self, false_name_rate: float = FALSE_NAME_RATE) -> Decision:
        """At the first look that gives a name, or else at the end."""
        least = self.fusion.least_score(len(self.people), false_name_rate)
        for number, scores in enumerate(self.scores, 1):
            final = number == len(self.scores)
            if named := scores.max() >= needed_score(scores, least, final=final) and (self.walk.steady or not final):
                break
        return Decision(self.people[scores.argmax()], bool(named), confidence(scores))


class TrialGallery:
    """Cheap to build, and measures a walk once for all the ways of scoring it."""

    def __init__(self, models: Models, enrolled: Sequence[Described]) -> None:
        self.people = sorted({walk.person for walk in enrolled})
        numbers = {person: number for number, person in enumerate(self.people)}
        signatures = [(numbers[walk.person], walk.whole.signature) for walk in enrolled]
        self._measures = fit_cues(models.cues, signatures, len(self.people))
        self._fusions = Fusion.read(models.read("fusion.json"))

    def measure(self, walk: Described) -> list[Measured]:
        """At each early look, then at the end."""
        return [Measured(seconds, distances_of(rows, self._measures)) for seconds, rows in (*walk.early, walk.whole)]

    def visit(self, walk: Described, ways: Sequence[str] = (ALL_CUES,)) -> dict[str, Visit]:
        """For each of `ways`, which are names of cues or `ALL_CUES`."""
        looks, fusions = self.measure(walk), self._fusions
        return {way: Visit(walk, self.people, fusions[way], scores_by(fusions[way], looks)) for way in ways}


@dataclass(frozen=True)
class Names:
    """Shares of walks; None where no walk could be tried."""

    named: Share | None  # an enrolled walker got their own name
    confused: Share | None  # an enrolled walker got someone else's
    strangers: Share | None  # a stranger got a name

    @classmethod
    def given(cls, visits: Sequence[Visit], false_name_rate: float = FALSE_NAME_RATE) -> Self:
        decided = [(v.walk.person, v.enrolled, v.decision(false_name_rate)) for v in visits]
        return cls(
            share_of((person, d.named and d.best == person) for person, enrolled, d in decided if enrolled),
            share_of((person, d.named and d.best != person) for person, enrolled, d in decided if enrolled),
            share_of((person, d.named) for person, enrolled, d in decided if not enrolled),
        )
