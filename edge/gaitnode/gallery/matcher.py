"""A walk against a gallery."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np

from gaitnode.arrays import Floats
from gaitnode.cues.appearance import APPEARANCE
from gaitnode.cues.cue import IDENTITY_CUES, Cue, Templates
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.event import Candidate
from gaitnode.gait.walk import Walk
from gaitnode.gallery.fusion import ALL_CUES, FALSE_NAME_RATE, Fusion, confidence, needed_score
from gaitnode.gallery.gallery import Enrolment, Gallery, Rows
from gaitnode.network import Runtime

Signature = dict[str, Floats]  # a walk's descriptor by each cue that did not abstain
Measures = dict[str, Callable[[Floats], Floats]]  # by cue, from a descriptor to its distance from each person

CANDIDATES = 3
WITHIN_REACH = 1.5  # of score: about the most that the other cues add to the leading one's


@dataclass(frozen=True)
class Match:
    candidates: tuple[Candidate, ...]  # best first; none if the gallery is empty or every cue abstained
    accepted: bool  # whether the best is good enough to be named
    confidence: float  # the probability that the walker is the best candidate
    needed: float  # the score that a name takes
    distances: dict[str, Floats]  # by cue, from each of the gallery's people


class Matcher:
    """Building one re-derives stale descriptors, which can take a while. Matching is quick."""

    def __init__(
        self,
        gallery: Gallery,
        *,
        cue: str | None = None,
        false_name_rate: float = FALSE_NAME_RATE,
        runtime: Runtime = "litert",
        loaded: Models | None = None,
    ) -> None:
        """`false_name_rate` is the share of strangers' walks that may get a name. `cue` matches by that one alone.

        `loaded` are another matcher's models, which are kept if this gallery has the same.
        """
        self.models = loaded if loaded and loaded.own == gallery.models else Models(gallery.models, runtime)
        if cue and cue not in IDENTITY_CUES:
            raise GaitError(f"there is no cue {cue!r}; choose from {', '.join(IDENTITY_CUES)}")
        if not 0 < false_name_rate <= 0.5:
            raise GaitError(
                f"the false name rate is a share above 0 and up to 0.5, such as 0.01, not {false_name_rate}"
            )
        self.gallery_id, self.people = gallery.id, gallery.people
        self._cues = {name: self.models.cues[name] for name in (cue, APPEARANCE)} if cue else self.models.cues
        self._fusion = Fusion.read(self.models.read("fusion.json"))[cue or ALL_CUES]
        self.least_score = self._fusion.least_score(len(self.people), false_name_rate)
        numbers = {person: number for number, person in enumerate(self.people)}
        signatures = [
            (numbers[walk.person], cached_signature(described(walk, self._cues), self._cues)) for walk in gallery.walks
        ]
        self._measures = fit_cues(self._cues, signatures, len(self.people))

    def describe(self, walk: Walk, begun: Signature | None = None) -> Signature:
        """By all cues; those in `begun` are not asked again."""
        begun = begun or {}
        return begun | signature(walk, {name: cue for name, cue in self._cues.items() if name not in begun})

    def promising(self, walk: Walk) -> Signature | None:
        """The leading cue's part of the signature, if by that alone an early name is within reach."""
        first = self._fusion.leader, APPEARANCE
        begun = signature(walk, {name: self._cues[name] for name in first}) if self.people else {}
        match = self.match(begun, walk.seconds, final=False)
        return begun if match.candidates and match.candidates[0].score > match.needed - WITHIN_REACH else None

    def match(self, probe: Signature, seconds: float, *, final: bool = True) -> Match:
        """`seconds` is the length of the walk. A look that is not `final` must be surer, since more will follow."""
        distances = distances_of(probe, self._measures)
        if not distances.keys() & self._fusion.cues:
            return Match((), False, 0.0, np.inf, {})
        scores = self._fusion.scores(distances, seconds)
        best = [i for i in np.argsort(-scores)[:CANDIDATES] if np.isfinite(scores[i])]
        candidates = tuple(Candidate(self.people[i], round(float(scores[i]), 2)) for i in best)
        needed = needed_score(scores, self.least_score, final=final)
        return Match(candidates, bool(scores.max() >= needed), confidence(scores), needed, distances)


def signature(walk: Walk, cues: Mapping[str, Cue]) -> Signature:
    return {name: rows for name, cue in cues.items() if (rows := cue.describe(walk)) is not None}


def described(enrolment: Enrolment, cues: Mapping[str, Cue]) -> Enrolment:
    """With a current descriptor by each cue, and no other."""
    cached = enrolment.descriptors
    stale = [cue for cue in cues.values() if cue.tag not in cached]
    if stale:
        walk = enrolment.walk()
        cached = cached | {cue.tag: Rows.of(cue.describe(walk)) for cue in stale}
    return msgspec.structs.replace(enrolment, descriptors={cue.tag: cached[cue.tag] for cue in cues.values()})


def refreshed(gallery: Gallery) -> Gallery:
    """With every walk `described` by the gallery's models."""
    cues = Models(gallery.models).cues
    return Gallery(tuple(described(walk, cues) for walk in gallery.walks), gallery.models)


def cached_signature(enrolment: Enrolment, cues: Mapping[str, Cue]) -> Signature:
    """The cached descriptors of a walk that has been `described`."""
    arrays = {name: enrolment.descriptors[cue.tag].array() for name, cue in cues.items()}
    return {name: rows for name, rows in arrays.items() if rows is not None}


def fit_cues(cues: Mapping[str, Cue], enrolled: list[tuple[int, Signature]], people: int) -> Measures:
    """For each cue that described any of the (person's number, signature) pairs, its distances to the people."""
    measures = {}
    for name, cue in cues.items():
        if own := [(person, walk[name]) for person, walk in enrolled if name in walk]:
            measures[name] = cue.fit(Templates.stack([rows for _, rows in own], [person for person, _ in own], people))
    return measures


def distances_of(probe: Signature, measures: Measures) -> dict[str, Floats]:
    """By each cue that described both the probe and some of the gallery."""
    return {name: measure(probe[name]) for name, measure in measures.items() if name in probe}
