"""What became of each track, and why."""

from dataclasses import dataclass

import numpy as np

from gaitlab.inspection.evidence import Pictures, pictures_of
from gaitnode.cues.cue import IDENTITY_CUES, Templates
from gaitnode.cues.parts import PARTS, Parts
from gaitnode.ended import EndedTrack
from gaitnode.event import WalkEvent
from gaitnode.gait.walk import Walk
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher, cached_signature, refreshed
from gaitnode.gallery.verdict import CANDIDATES, Match
from gaitnode.refusal import REMEDIES


@dataclass(frozen=True)
class Account:
    number: int
    start: float
    end: float
    left_out: dict[str, int]  # frames, by reason
    event: WalkEvent | None
    verdict: str  # the event's; "usable" for want of a gallery, "ignored" for want of an event
    why: str
    needed: float | None  # the score that a name took
    nearest: dict[str, list[tuple[str, float]]]  # each cue's best (person, distance); none if it abstained
    part_weights: dict[str, float]
    pictures: Pictures | None  # None if the track gave no walk

    @property
    def telling_moment(self) -> float:
        """When the name was given, or else the middle."""
        return self.event.end if self.event and self.event.identity else (self.start + self.end) / 2


class Explainer:
    def __init__(self, gallery: Gallery) -> None:
        gallery = refreshed(gallery)
        self.matcher = Matcher(gallery)
        self._by_cue = {cue: Matcher(gallery, cue=cue, loaded=self.matcher.models) for cue in IDENTITY_CUES}
        cue = self.matcher.models.cues["parts"]
        assert isinstance(cue, Parts)
        self._parts = cue
        signatures = [(walk.person, cached_signature(walk, {"parts": cue})) for walk in gallery.walks]
        rows = [signature["parts"] for _, signature in signatures if signature]
        owners = [gallery.people.index(person) for person, signature in signatures if signature]
        self._templates = Templates.stack(rows, owners, len(gallery.people)) if rows else None

    def account(self, ended: EndedTrack) -> Account:
        track, event, match = ended.track, ended.event, ended.match
        walk = ended.walk
        usable = event and event.verdict == "unknown" and not self.matcher.people
        return Account(
            track.number,
            track.first.time,
            track.last.time,
            {str(fault): count for fault, count in track.left_out.most_common()},
            event,
            verdict="usable" if usable else event.verdict if event else "ignored",
            why=self._why(event, match) if event else _with_remedy(str(ended.dismissal)),
            needed=match.needed if match and match.candidates else None,
            nearest={cue: self._nearest(walk, cue) for cue in IDENTITY_CUES} if match and walk else {},
            part_weights=self._part_weights(walk) if walk else {},
            pictures=pictures_of(walk) if walk else None,
        )

    def _why(self, event: WalkEvent, match: Match | None) -> str:
        if event.reason:
            return _with_remedy(event.reason)
        if match is None:
            return "This walk is fit to enrol or to judge. Give --gallery to see whose it is."
        best, *rivals = match.candidates
        if event.identity:
            return (
                f"{best.identity} scored {best.score:.1f} after {event.end - event.start:.1f} s of walking, "
                f"and {match.needed:.1f} was enough for a name."
            )
        if rivals and best.score >= match.least_score:
            return (
                f"{best.identity} scored well, {best.score:.1f}, but {rivals[0].identity} was too close behind: "
                f"a name needed {match.needed:.1f}. More walks of both would help."
            )
        return f"Nobody matched well enough: {best.identity} scored {best.score:.1f}; a name needed {match.needed:.1f}."

    def _nearest(self, walk: Walk, cue: str) -> list[tuple[str, float]]:
        matcher = self._by_cue[cue]
        distances = matcher.match(matcher.describe(walk), walk.seconds).distances.get(cue, np.empty(0))
        best = np.argsort(distances)[:CANDIDATES]
        return [(self.matcher.people[i], float(distances[i])) for i in best if np.isfinite(distances[i])]

    def _part_weights(self, walk: Walk) -> dict[str, float]:
        """Without a gallery to compare with, the weights for unchanged clothes."""
        if (descriptor := self._parts.describe(walk)) is None:
            return {}
        if self._templates:
            return self._parts.weights(self._templates, descriptor)
        weights = self._parts.adaptive.weights(np.ones(len(PARTS)))
        return {part.name: float(weight) for part, weight in zip(PARTS, weights, strict=True)}


def _with_remedy(reason: str) -> str:
    return f"{reason.capitalize()}. {REMEDIES.get(reason, '')}".strip()
