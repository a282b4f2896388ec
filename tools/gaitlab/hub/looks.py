"""Keeping each person's learnt walks few and varied."""

from datetime import UTC, datetime, timedelta

from gaitlab.hub.evidence import Lineup
from gaitnode.cues.models import Models
from gaitnode.gallery.gallery import Enrolment, Gallery

TODAY = timedelta(hours=16)  # from getting dressed to going to bed
FROM_REVIEW = "review"  # the source of an answer's walks. Those of clips and `fleet learn` are never thinned.
UNCONFIRMED = "review (unconfirmed)"  # the source instead, where the evidence was against the answer
MOST_FOR_A_CAMERA, MOST_FOR_A_PERSON, FEWEST_FOR_A_CAMERA = 12, 120, 3
ANSWERS_SHARE = 2 / 3  # of the places; the hub's own walks fill the rest
# A mistake is the most varied walk of all, so it must leave by age.
STALE = {"hub": timedelta(days=30), "owner": timedelta(days=120)}


def thinned(gallery: Gallery, person: str, models: Models) -> Gallery:
    """A guess never takes the place of an answer."""
    learnt = [walk for walk in gallery.walks_of(person) if walk.vouched_by == "hub" or _is_answered(walk)]
    cameras = {walk.camera for walk in learnt}
    places = max(min(MOST_FOR_A_CAMERA, MOST_FOR_A_PERSON // max(len(cameras), 1)), FEWEST_FOR_A_CAMERA)
    surplus = set()
    for camera in cameras:
        own = sorted((walk for walk in learnt if walk.camera == camera), key=time_of)
        answered = _fewer([walk for walk in own if _is_answered(walk)], round(places * ANSWERS_SHARE), models)
        guessed = _fewer([walk for walk in own if not _is_answered(walk)], places - len(answered), models)
        surplus |= {walk.id for walk in own} - {walk.id for walk in (*answered, *guessed)}
    return gallery.keeping(lambda walk: walk.person != person or walk.id not in surplus)


def time_of(walk: Enrolment) -> datetime:
    return walk.time or datetime.fromtimestamp(0, UTC)


def _is_answered(walk: Enrolment) -> bool:
    return walk.vouched_by == "owner" and walk.source in (FROM_REVIEW, UNCONFIRMED)


def _fewer(walks: list[Enrolment], places: int, models: Models) -> list[Enrolment]:
    """From walks in order of time. First the stale ones go, then the older of the two that are most alike."""
    while len(walks) > places and time_of(walks[-1]) - time_of(walks[0]) > STALE[walks[0].vouched_by]:
        walks = walks[1:]
    if len(walks) <= places:
        return walks
    lineup = Lineup({str(number): [walk] for number, walk in enumerate(walks)}, models)
    distances = [lineup.distances(walk) for walk in walks]
    left = list(range(len(walks)))

    def worth(number: int) -> tuple[bool, float]:
        later = (distances[number][str(other)] for other in left if other > number)
        return time_of(walks[-1]) - time_of(walks[number]) < TODAY, min(later, default=float("inf"))

    while len(left) > places:
        left.remove(min(left, key=worth))
    return [walks[number] for number in left]
