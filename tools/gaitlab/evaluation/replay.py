"""Playing walks past many galleries: each is described once, and judged by the node's own matcher."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitlab.evaluation.shares import Share, share_of
from gaitnode.cues.cue import Signature, signature
from gaitnode.cues.models import Models
from gaitnode.gait.action import WALK
from gaitnode.gait.rhythm import rhythm_of
from gaitnode.gait.walk import Walk
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, cached_signature, described
from gaitnode.gallery.verdict import FALSE_NAME_RATE, Match, early_parts


@dataclass(frozen=True, eq=False)
class Probe:
    """A walk that is ready to be enrolled or to be judged."""

    enrolment: Enrolment
    attempts: Sequence[tuple[float, Signature]]  # the seconds and descriptors of each early part, then of the whole
    steady: bool  # a node gives no name to a walk without a steady stride

    @classmethod
    def of(cls, enrolment: Enrolment, models: Models, early: Iterable[Walk] = ()) -> Self:
        enrolment, walk = described(enrolment, models.cues), enrolment.walk()
        attempts = [(part.seconds, signature(part, models.cues)) for part in early]
        attempts.append((walk.seconds, cached_signature(enrolment, models.cues)))
        return cls(enrolment, attempts, rhythm_of(walk) is not None)

    @classmethod
    def as_on_a_node(cls, enrolment: Enrolment, models: Models) -> Self:
        """With every early part on which a node could have given a name."""
        early = (part for part in early_parts(enrolment.walk()) if models.actions.classify(part) == WALK)
        return cls.of(enrolment, models, early)

    @property
    def person(self) -> str:
        return self.enrolment.person

    @property
    def signature(self) -> Signature:
        return self.attempts[-1][1]

    def past(self, matcher: Matcher) -> "Trial":
        matches = [
            matcher.match(found, seconds, camera=self.enrolment.camera, final=number == len(self.attempts))
            for number, (seconds, found) in enumerate(self.attempts, 1)
        ]
        return Trial(self, matches)


def matcher_of(probes: Iterable[Probe], models: Models, cue: str | None = None) -> Matcher:
    return Matcher(Gallery(tuple(probe.enrolment for probe in probes), models.own), cue=cue, loaded=models)


@dataclass(frozen=True)
class Trial:
    """One walk past one gallery."""

    probe: Probe
    matches: list[Match]  # one for each of its attempts

    @property
    def person(self) -> str:
        return self.probe.person

    @property
    def whole(self) -> Match:
        return self.matches[-1]

    @property
    def enrolled(self) -> bool:
        return self.person in self.whole.people

    @property
    def best(self) -> str | None:
        """The first candidate for the whole walk, if there is one."""
        return self.whole.candidates[0].identity if self.whole.candidates else None

    @property
    def rank(self) -> float:
        """The walker's place among the candidates, from 1; infinite if they are not among them."""
        own = self.whole.scores[self.whole.people.index(self.person)] if self.enrolled else -np.inf
        return float((self.whole.scores >= own).sum()) if np.isfinite(own) else np.inf

    def naming(self, false_name_rate: float = FALSE_NAME_RATE) -> Match | None:
        """The first attempt that gives a name, as on a node."""
        matches = self.matches if self.probe.steady else self.matches[:-1]
        return next((m for match in matches if (m := replace(match, false_name_rate=false_name_rate)).accepted), None)

    def name(self, false_name_rate: float = FALSE_NAME_RATE) -> str | None:
        return match.candidates[0].identity if (match := self.naming(false_name_rate)) else None

    @property
    def guess(self) -> str | None:
        """The name, or else the likely person."""
        likely = self.whole.likely if self.probe.steady else None
        return self.name() or (likely.identity if likely else None)

    @property
    def alarm(self) -> bool:
        """Whether its event would have `stranger` true."""
        return self.probe.steady and self.whole.stranger and not self.naming()


@dataclass(frozen=True)
class Names:
    """Shares of walks; None where no walk could be tried."""

    named: Share | None  # an enrolled walker got their own name
    confused: Share | None  # an enrolled walker got someone else's
    strangers: Share | None  # a stranger got a name

    @classmethod
    def given(cls, trials: Sequence[Trial], false_name_rate: float = FALSE_NAME_RATE) -> Self:
        names = [(trial.person, trial.enrolled, trial.name(false_name_rate)) for trial in trials]
        return cls(
            share_of((person, name == person) for person, enrolled, name in names if enrolled),
            share_of((person, name not in (person, None)) for person, enrolled, name in names if enrolled),
            share_of((person, name is not None) for person, enrolled, name in names if not enrolled),
        )


@dataclass(frozen=True)
class Alarms:
    """Shares of walks whose event has `stranger` true."""

    strangers: Share | None
    enrolled: Share | None

    @classmethod
    def raised(cls, trials: Sequence[Trial]) -> Self:
        return cls(*(share_of((t.person, t.alarm) for t in trials if t.enrolled == known) for known in (False, True)))
