"""What several walks say together. Every score is the verdict's own, so the rules hold for any models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from gaitnode.cues.models import Models
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, cached_signature
from gaitnode.gallery.verdict import Match

Walks = Sequence[Enrolment]


class Lineup:
    """Walkers side by side, as if each were enrolled. Those of one camera show what is usual there."""

    def __init__(self, walkers: Mapping[str, Walks], models: Models) -> None:
        walks = (labelled(walk, label) for label, own in walkers.items() for walk in own)
        self._matcher = Matcher(Gallery(tuple(walks), models.own), loaded=models)

    def scores(self, walks: Walks) -> dict[str, float]:
        """By label, the mean over these walks."""
        return dict(zip(self._matcher.people, pooled(matches(self._matcher, walks)).scores.tolist(), strict=True))

    def scores_for(self, label: str, walks: Walks) -> list[float]:
        """One for each of these walks."""
        place = self._matcher.people.index(label)
        return [float(match.scores[place]) for match in matches(self._matcher, walks)]

    def distances(self, walk: Enrolment) -> dict[str, float]:
        (match,) = matches(self._matcher, [walk])
        return dict(zip(match.people, match.distances["embedding"].tolist(), strict=True))


def labelled(walk: Enrolment, person: str) -> Enrolment:
    return msgspec.structs.replace(walk, person=person, person_id=person)


def matches(matcher: Matcher, walks: Walks) -> list[Match]:
    cues = matcher.models.cues
    return [matcher.match(cached_signature(walk, cues), walk.route.seconds, camera=walk.camera) for walk in walks]


def pooled(each: Sequence[Match]) -> Match:
    """The mean, not the sum: one person's walks of one day err alike."""
    return replace(
        each[0],
        gait_scores=np.mean([match.gait_scores for match in each], axis=0),
        stature=np.mean([match.stature for match in each], axis=0),
        visitors=np.mean([match.visitors for match in each], axis=0),
        alarm_scores=np.mean([m.gait_scores if m.alarm_scores is None else m.alarm_scores for m in each], axis=0),
    )
