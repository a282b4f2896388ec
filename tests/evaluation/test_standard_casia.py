import pytest

from gaitlab.datasets.casia import TEST, read_casia
from gaitlab.evaluation.casia import as_published, cross_view, parts_ablations, same_view
from gaitlab.evaluation.published import PUBLISHED
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError


@pytest.fixture(scope="module")
def recordings(data):
    return read_casia(data / "casia-b", TEST)


@pytest.fixture(scope="module")
def cues():
    return Models().cues


@pytest.mark.parametrize(("name", "normal", "coat"), [("eigengait", 77, 50), ("parts", 97, 70), ("covariance", 90, 60)])
def test_accuracy_from_the_side(cues, recordings, name, normal, coat):
    rates = same_view(cues[name], recordings)
    assert rates.normal >= normal
    assert rates.coat >= coat


@pytest.mark.parametrize(
    ("name", "ours"), [("eigengait, as published", "eigengait"), ("covariance, as published", "covariance")]
)
def test_a_published_method_works_and_ours_does_better_in_coats(cues, recordings, name, ours):
    few = [r for r in recordings if r.person < "095"]
    theirs = as_published(PUBLISHED[name], few)
    assert theirs.normal > 40
    assert same_view(cues[ours], few).coat > theirs.coat


def test_adaptive_weights_help_with_coats(cues, recordings):
    rates = parts_ablations(cues["parts"], recordings)
    assert rates["adaptive, two smallest"].coat > rates["fixed weights, same clothes"].coat > rates["whole body"].coat


def test_cross_view_leaves_out_the_same_view(cues, recordings):
    few = [r for r in recordings if r.view in (0, 90) and r.person < "085"]
    assert cross_view(cues["eigengait"], few).normal < 50 < same_view(cues["eigengait"], few).normal
    with pytest.raises(GaitError, match="two views"):
        cross_view(cues["eigengait"], [r for r in few if r.view == 90])


def test_the_embedding_links_views(cues, recordings):
    """Three of the eleven views stand in for the README's figure, which takes minutes."""
    rates = cross_view(cues["embedding"], [r for r in recordings if r.view in (18, 72, 144)])
    assert rates.normal >= 91.5
    assert rates.bag >= 84.5
    assert rates.coat >= 72
