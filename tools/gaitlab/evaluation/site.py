"""A user's own people: clips are held out to test naming, and people to test strangers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gaitlab.enrolment.enrol import ClipWalks, Reading, find_people, read_clips
from gaitlab.evaluation.replay import Described, Look, Names, TrialGallery, Visit, early_looks
from gaitlab.evaluation.shares import Share, share_of
from gaitlab.own_models import shared_models
from gaitlab.parallel import in_parallel
from gaitnode.cues.cue import IDENTITY_CUES
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gait.remedies import NOBODY_SEEN
from gaitnode.gallery.fusion import ALL_CUES
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import cached_signature

FOLDS = 10
MOST_RANKS = 10
FALSE_NAME_RATES = (0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)

Clips = list[list[Described]]  # one person's walks, by clip


@dataclass(frozen=True)
class Figures:
    missed: Share | None  # passes that gave no walk, or one that the cue could not describe
    rank_one: Share | None
    names: Names


@dataclass(frozen=True)
class Person:
    name: str
    clips: int  # that gave a walk
    walks: int
    missed: list[tuple[str, str]]  # the clip and the reason, for each pass that gave no walk
    tested: int  # walks tried against the person's other clips
    named: int
    ranked_first: dict[str, int]  # who came first for those walks
    misnamed: dict[str, int]  # the wrong names that those walks got
    named_as_stranger: dict[str, int]  # the names that they got while left out of the gallery


@dataclass(frozen=True)
class SiteReport:
    cues: dict[str, Figures]  # the fusion first
    ranks: list[Share]  # how often the walker is among the first 1, 2, ... candidates
    open_set: dict[float, Names]  # by the setting `false_name_rate`
    people: list[Person]


def evaluate_site(folder: Path, models: Models, reading: Reading) -> SiteReport:
    clips = list(read_clips(find_people(folder), models.own, reading))
    missed = _missed(clips)
    # A gallery keeps one of two identical walks, so a copied clip is not tested against itself.
    enrolments = _grouped(Gallery().adding(walk for clip in clips for walk in clip.walks).walks)
    if not enrolments:
        raise GaitError(f"no clip in {folder} holds a usable walk; `gaitlab inspect` shows why for each")
    own_clips = list(in_parallel(partial(_describe, models.own), enrolments, "Describing walks"))
    walks = [walk for person in own_clips for clip in person for walk in clip]
    ways = [ALL_CUES, *IDENTITY_CUES]
    played = list(_hold_out(models, walks, _clip_folds(own_clips), ways))
    played += _hold_out(models, walks, _person_folds(own_clips), ways)
    visits = {way: [by_way[way] for by_way in played] for way in ways}
    return SiteReport(
        {way: _figures(way, visits[way], walks, missed) for way in ways},
        [share for rank in range(1, min(len(own_clips), MOST_RANKS) + 1) if (share := _within(rank, visits[ALL_CUES]))],
        {rate: Names.given(visits[ALL_CUES], rate) for rate in FALSE_NAME_RATES},
        _people(own_clips, missed, visits[ALL_CUES]),
    )


def _missed(clips: Sequence[ClipWalks]) -> dict[str, list[tuple[str, str]]]:
    missed: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for found in clips:
        reasons = found.refused or ([] if found.walks else [NOBODY_SEEN])
        missed[found.person] += [(found.clip.name, reason) for reason in reasons]
    return dict(missed)


def _grouped(enrolments: Sequence[Enrolment]) -> list[list[Enrolment]]:
    by_person = defaultdict(list)
    for enrolment in enrolments:
        by_person[enrolment.person].append(enrolment)
    return list(by_person.values())


def _describe(own_models: Mapping[str, bytes], enrolments: Sequence[Enrolment]) -> Clips:
    cues, by_clip = shared_models(own_models).cues, defaultdict(list)
    for enrolment in enrolments:
        walk = enrolment.walk()
        whole = Look(walk.seconds, cached_signature(enrolment, cues))
        by_clip[enrolment.source].append(Described(enrolment.person, whole, early_looks(walk, cues)))
    return list(by_clip.values())


def _clip_folds(people: Sequence[Clips]) -> dict[Described, int]:
    """Whole clips go, since walks of one clip share its light. A person's only clip stays, as a rival to the rest."""
    return {walk: n % FOLDS for clips in people if len(clips) > 1 for n, clip in enumerate(clips) for walk in clip}


def _person_folds(people: Sequence[Clips]) -> dict[Described, int]:
    return {walk: n % FOLDS for n, clips in enumerate(people) if len(people) > 1 for clip in clips for walk in clip}


def _hold_out(
    models: Models, walks: Sequence[Described], folds: Mapping[Described, int], ways: Sequence[str]
) -> Iterator[dict[str, Visit]]:
    for fold in sorted(set(folds.values())):
        gallery = TrialGallery(models, [walk for walk in walks if folds.get(walk) != fold])
        yield from (gallery.visit(walk, ways) for walk in walks if folds.get(walk) == fold)


def _within(rank: int, visits: Sequence[Visit]) -> Share | None:
    return share_of((visit.walk.person, visit.rank <= rank) for visit in visits if visit.enrolled)


def _figures(
    way: str, visits: Sequence[Visit], walks: Sequence[Described], missed: Mapping[str, Sequence[object]]
) -> Figures:
    passes = [(walk.person, way not in (ALL_CUES, *walk.whole.signature)) for walk in walks]
    passes += [(person, True) for person, own in missed.items() for _ in own]
    return Figures(share_of(passes), _within(1, visits), Names.given(visits))


def _people(
    own_clips: Sequence[Clips], missed: Mapping[str, list[tuple[str, str]]], visits: Sequence[Visit]
) -> list[Person]:
    first: dict[str, Counter[str]] = defaultdict(Counter)
    names: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for visit in visits:
        if visit.enrolled and visit.best:
            first[visit.walk.person][visit.best] += 1
        if (decision := visit.decision()).named:
            names[visit.walk.person, visit.enrolled][decision.best] += 1
    sizes = {clips[0][0].person: [len(clip) for clip in clips] for clips in own_clips}
    return [
        Person(
            name,
            clips=len(sizes.get(name, [])),
            walks=sum(sizes.get(name, [])),
            missed=own_missed,
            tested=first[name].total(),
            named=names[name, True][name],
            ranked_first=dict(first[name]),
            misnamed={other: count for other, count in names[name, True].items() if other != name},
            named_as_stranger=dict(names[name, False]),
        )
        for name, own_missed in missed.items()
    ]
