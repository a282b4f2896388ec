"""All the figures for CASIA-B's test people, from one description of each walk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from gaitlab.datasets.casia import TEST, Recording, read_casia
from gaitlab.evaluation import casia, open_set
from gaitlab.evaluation.replay import Described, TrialGallery
from gaitlab.own_models import shared_models
from gaitlab.parallel import in_parallel, with_progress
from gaitnode.cues.cue import IDENTITY_CUES
from gaitnode.cues.models import Models
from gaitnode.cues.parts import Parts
from gaitnode.gallery.fusion import ALL_CUES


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
    walks = dict(zip(chain(*jobs), chain(*described), strict=True))
    known = {cue: {r: walk.whole.signature.get(cue) for r, walk in walks.items()} for cue in IDENTITY_CUES}
    fused = partial(casia.rank_one, partial(_enrol_for_fusion, models, walks), recordings)
    side_view, cross_view = {ALL_CUES: fused(casia.SIDE_PAIRS)}, {ALL_CUES: fused(casia.crossed_pairs(recordings))}
    for name in with_progress(IDENTITY_CUES, "Ranking by each cue", len(IDENTITY_CUES)):
        side_view[name] = casia.same_view(models.cues[name], recordings, known[name])
        cross_view[name] = casia.cross_view(models.cues[name], recordings, known[name])
    parts = models.cues["parts"]
    assert isinstance(parts, Parts)
    ablations = casia.parts_ablations(parts, recordings, known["parts"])
    return CasiaReport(len(people), side_view, ablations, cross_view, open_set.open_set(models, walks))


def _describe(own_models: Mapping[str, bytes], recordings: Sequence[Recording]) -> list[Described]:
    cues = shared_models(own_models).cues
    return [Described.of(r.person, r.walk(), cues, early=r.view in open_set.VIEWS and not r.enrols) for r in recordings]


def _enrol_for_fusion(
    models: Models, walks: Mapping[Recording, Described], enrolled: Sequence[Recording]
) -> casia.Nearest:
    gallery = TrialGallery(models, [walks[recording] for recording in enrolled])
    return lambda probe: gallery.visit(replace(walks[probe], early=()))[ALL_CUES].best
