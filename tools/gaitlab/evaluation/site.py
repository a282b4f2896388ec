"""A user's own people: clips are held out to test naming, and people to test strangers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gaitlab.enrolment.enrol import ClipWalks, Reading, find_people, read_clips
from gaitlab.evaluation.published import PUBLISHED, Method
from gaitlab.evaluation.replay import Alarms, Names, Probe, Trial, matcher_of
from gaitlab.evaluation.shares import Share, share_of
from gaitlab.own_models import shared_models
from gaitlab.parallel import in_parallel
from gaitnode.cues.cue import IDENTITY_CUES
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.verdict import ALL_CUES
from gaitnode.refusal import Refusal

FOLDS = 10
MOST_RANKS = 10
FALSE_NAME_RATES = (0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)

Clips = list[list[Probe]]  # one person's walks, by clip
Split = tuple[list[Probe], list[Probe]]  # the walks that are enrolled, and those that are tried


@dataclass(frozen=True)
class CueRates:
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
    cues: dict[str, CueRates]  # all together first
    ranks: list[Share]  # how often the walker is among the first 1, 2, ... candidates
    open_set: dict[float, Names]  # by the setting `false_name_rate`
    people: list[Person]
    alarms: Alarms
    published: dict[str, Share | None]  # rank-1 by the papers' own methods


def evaluate_site(folder: Path, models: Models, reading: Reading) -> SiteReport:
    clips = list(read_clips(find_people(folder), models.own, reading))
    missed = _missed(clips)
    # A gallery keeps one of two identical walks, so a copied clip is not tested against itself.
    enrolments = _grouped(Gallery().adding(walk for clip in clips for walk in clip.walks).walks)
    if not enrolments:
        raise GaitError(f"no clip in {folder} holds a usable walk; `gaitlab inspect` shows why for each")
    own_clips = list(in_parallel(partial(_describe, models.own), enrolments, "Describing walks"))
    walks = [walk for person in own_clips for clip in person for walk in clip]
    clip_folds = _clip_folds(own_clips)
    splits = [*_splits(walks, clip_folds), *_splits(walks, _person_folds(own_clips))]
    trials = {way: list(_play(models, splits, way)) for way in (ALL_CUES, *IDENTITY_CUES)}
    return SiteReport(
        {way: _rates(way, own, walks, missed) for way, own in trials.items()},
        [share for rank in range(1, min(len(own_clips), MOST_RANKS) + 1) if (share := _within(rank, trials[ALL_CUES]))],
        {rate: Names.given(trials[ALL_CUES], rate) for rate in FALSE_NAME_RATES},
        _people(own_clips, missed, trials[ALL_CUES]),
        Alarms.raised(trials[ALL_CUES]),
        {name: _rank_one_as_published(method, walks, clip_folds) for name, method in PUBLISHED.items()},
    )


def _missed(clips: Sequence[ClipWalks]) -> dict[str, list[tuple[str, str]]]:
    missed: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for found in clips:
        reasons = found.refused or ([] if found.walks else [Refusal.NOBODY])
        missed[found.person] += [(found.clip.name, reason) for reason in reasons]
    return dict(missed)


def _grouped(enrolments: Sequence[Enrolment]) -> list[list[Enrolment]]:
    by_person = defaultdict(list)
    for enrolment in enrolments:
        by_person[enrolment.person].append(enrolment)
    return list(by_person.values())


def _describe(own_models: Mapping[str, bytes], enrolments: Sequence[Enrolment]) -> Clips:
    models, by_clip = shared_models(own_models), defaultdict(list)
    for enrolment in enrolments:
        by_clip[enrolment.source].append(Probe.as_on_a_node(enrolment, models))
    return list(by_clip.values())


def _clip_folds(people: Sequence[Clips]) -> dict[Probe, int]:
    """Whole clips go, since walks of one clip share its light. A person's only clip stays, as a rival to the rest."""
    return {walk: n % FOLDS for clips in people if len(clips) > 1 for n, clip in enumerate(clips) for walk in clip}


def _person_folds(people: Sequence[Clips]) -> dict[Probe, int]:
    return {walk: n % FOLDS for n, clips in enumerate(people) if len(people) > 1 for clip in clips for walk in clip}


def _splits(walks: Sequence[Probe], folds: Mapping[Probe, int]) -> Iterator[Split]:
    for fold in sorted(set(folds.values())):
        yield [walk for walk in walks if folds.get(walk) != fold], [walk for walk in walks if folds.get(walk) == fold]


def _play(models: Models, splits: Sequence[Split], way: str) -> Iterator[Trial]:
    for enrolled, held_out in splits:
        matcher = matcher_of(enrolled, models, None if way == ALL_CUES else way)
        yield from (walk.past(matcher) for walk in held_out)


def _rank_one_as_published(method: Method, walks: Sequence[Probe], folds: Mapping[Probe, int]) -> Share | None:
    pieces, outcomes = {walk: method.pieces_of(walk.enrolment.walk()) for walk in walks}, []
    for enrolled, held_out in _splits(walks, folds):
        voted_for = method.enrol([(walk.person, pieces[walk]) for walk in enrolled])
        outcomes += [(walk.person, voted_for(pieces[walk]) == walk.person) for walk in held_out]
    return share_of(outcomes)


def _within(rank: int, trials: Sequence[Trial]) -> Share | None:
    return share_of((trial.person, trial.rank <= rank) for trial in trials if trial.enrolled)


def _rates(
    way: str, trials: Sequence[Trial], walks: Sequence[Probe], missed: Mapping[str, Sequence[object]]
) -> CueRates:
    passes = [(walk.person, way not in (ALL_CUES, *walk.signature)) for walk in walks]
    passes += [(person, True) for person, own in missed.items() for _ in own]
    return CueRates(share_of(passes), _within(1, trials), Names.given(trials))


def _people(
    own_clips: Sequence[Clips], missed: Mapping[str, list[tuple[str, str]]], trials: Sequence[Trial]
) -> list[Person]:
    first: dict[str, Counter[str]] = defaultdict(Counter)
    names: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for trial in trials:
        if trial.enrolled and trial.best:
            first[trial.person][trial.best] += 1
        if name := trial.name():
            names[trial.person, trial.enrolled][name] += 1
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
