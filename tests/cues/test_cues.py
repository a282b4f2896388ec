import numpy as np
import pytest

import gaitmodels
from gaitlab.datasets.casia import Recording
from gaitlab.evaluation.casia import same_view
from gaitlab.training.cues import fit_covariance, fit_eigengait, fit_parts
from gaitnode.cues.covariance import Covariance
from gaitnode.cues.cue import Templates
from gaitnode.cues.eigengait import EigenGait
from gaitnode.cues.parts import MEASURES, PARTS, Parts
from gaitnode.errors import GaitError
from tests.support.gaits import stick_walk

KINDS = {
    "eigengait": (EigenGait, fit_eigengait),
    "parts": (Parts, fit_parts),
    "covariance": (Covariance, fit_covariance),
}
BUILDS = [{"reach": reach, "girth": girth} for reach in (9, 13, 17) for girth in (6, 12)]

every_cue = pytest.mark.parametrize("name", KINDS)


def shipped(name):
    return KINDS[name][0](gaitmodels.read(f"{name}.npz"))


def recordings(builds):
    takes = {"nm-01": 0.0, "nm-02": 0.3, "nm-05": 0.6}
    return [
        Recording(f"{person:03}", take, 90, np.packbits(stick_walk(start=start, **build).frames, axis=2))
        for person, build in enumerate(builds)
        for take, start in takes.items()
    ]


@every_cue
@pytest.mark.parametrize("probe", [{"start": 0.37}, {"period": 2.2}, {"fps": 10}, {"strides": 1.05}])
def test_build_matters_more_than_phase_pace_frame_rate_or_length(name, probe):
    cue = shipped(name)
    enrolled = [cue.describe(stick_walk(**build)).astype(np.float16) for build in (BUILDS[0], BUILDS[-1])]
    distances = cue.fit(Templates.stack(enrolled, [0, 2], 3))(cue.describe(stick_walk(**BUILDS[-1], **probe)))
    assert np.isnan(distances[1])
    assert 0 <= distances[2] < distances[0]


@every_cue
@pytest.mark.parametrize("walk", [{"strides": 1}, {"strides": 12}, {"frontal": True}])
def test_a_descriptor_is_small_and_matches_itself_in_a_gallery_of_one(name, walk):
    cue = shipped(name)
    descriptor = cue.describe(stick_walk(**walk))
    assert descriptor.astype(np.float16).nbytes <= 2048
    assert cue.fit(Templates.stack([descriptor], [0], 1))(descriptor) == pytest.approx([0], abs=0.01)


@every_cue
def test_half_a_stride_gets_no_descriptor(name):
    assert shipped(name).describe(stick_walk(strides=0.5)) is None


@every_cue
def test_refitted_constants_tell_their_people_apart(name):
    kind, fit = KINDS[name]
    walks = recordings(BUILDS)
    cue = kind(fit(walks))
    assert cue.tag != shipped(name).tag
    assert same_view(cue, walks).normal == 100


@every_cue
def test_fitting_on_too_few_people_is_refused(name):
    with pytest.raises(GaitError, match="at least 6 people"):
        KINDS[name][1](recordings(BUILDS[:2]))


@every_cue
def test_damaged_constants_are_refused(name):
    for content in (b"", gaitmodels.read(f"{name}.npz")[:500], gaitmodels.read("actions.npz")):
        with pytest.raises(GaitError, match=f"{name}.npz is damaged"):
            KINDS[name][0](content)


def test_the_four_measures():
    minima = np.array([9.0, 1.0, 2.0]).reshape(1, 3, 1)
    measured = {name: measure(minima).item() for name, measure in MEASURES.items()}
    assert measured == {"mean": 4, "median": 2, "minimum": 1, "two smallest": 1.5}


def test_a_coat_moves_weight_from_the_chest_to_the_shins():
    parts = shipped("parts")
    templates = Templates.stack([parts.describe(stick_walk())], [0], 1)
    usual, coat = (parts.weights(templates, parts.describe(stick_walk(start=0.2, girth=girth))) for girth in (7, 17))
    assert list(coat) == [part.name for part in PARTS]
    assert coat["chest"] < usual["chest"]
    assert coat["shins"] > usual["shins"]
