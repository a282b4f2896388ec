"""All the figures for CASIA-B's test people, from one description of each walk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from gaitlab.datasets.casia import TEST, Recording, read_casia
from gaitlab.evaluation import casia, open_set
from gaitlab.evaluation.published import PUBLISHED
from gaitlab.evaluation.replay import Probe, matcher_of
from gaitlab.own_models import shared_models
from gaitlab.parallel import in_parallel, with_progress
from gaitnode.cues.cue import IDENTITY_CUES
from gaitnode.cues.models import Models
from gaitnode.cues.parts import Parts
from gaitnode.gallery.gallery import Enrolment
from gaitnode.gallery.verdict import ALL_CUES, early_parts


@dataclass(frozen=True)
class CasiaReport:
    people: int
    side_view: dict[str, casia.RankOne]
    parts: dict[str, casia.RankOne]
    cross_view: dict[str, casia.RankOne]
    open_set: open_set.OpenSet


def evaluate_casia(folder: Path, models: Models) -> CasiaReport:
    recordings = read_casia(folder, TEST)
    people = sorted({recording.person for recording in recordings})
    jobs = [[recording for recording in recordings if recording.person == person] for person in people]
    described = in_parallel(partial(_describe, models.own), jobs, "Describing walks")
    probes = dict(zip(chain(*jobs), chain(*described), strict=True))
    known = {cue: {r: probe.signature.get(cue) for r, probe in probes.items()} for cue in IDENTITY_CUES}
    fused = partial(casia.rank_one, partial(_enrol_for_all_cues, models, probes), recordings)
    side_view, cross_view = {ALL_CUES: fused(casia.SIDE_PAIRS)}, {ALL_CUES: fused(casia.crossed_pairs(recordings))}
    for name, cue in with_progress(models.identity_cues.items(), "Ranking by each cue", len(IDENTITY_CUES)):
        side_view[name] = casia.same_view(cue, recordings, known[name])
        cross_view[name] = casia.cross_view(cue, recordings, known[name])
    side_view |= {name: casia.as_published(method, recordings) for name, method in PUBLISHED.items()}
    parts = models.cues["parts"]
    assert isinstance(parts, Parts)
    ablations = casia.parts_ablations(parts, recordings, known["parts"])
    return CasiaReport(len(people), side_view, ablations, cross_view, open_set.open_set(models, probes))


def _describe(own_models: Mapping[str, bytes], recordings: Sequence[Recording]) -> list[Probe]:
    models, probes = shared_models(own_models), []
    for recording in recordings:
        walk = recording.walk()
        early = early_parts(walk) if recording.view in open_set.VIEWS and not recording.enrols else ()
        probes.append(Probe.of(Enrolment.of(recording.person, recording.take, "masks", walk), models, early))
    return probes


def _enrol_for_all_cues(
    models: Models, probes: Mapping[Recording, Probe], enrolled: Sequence[Recording]
) -> casia.Nearest:
    matcher = matcher_of((probes[recording] for recording in enrolled), models)

    def nearest(recording: Recording) -> str:
        seconds, found = probes[recording].attempts[-1]
        return matcher.match(found, seconds).candidates[0].identity

    return nearest
