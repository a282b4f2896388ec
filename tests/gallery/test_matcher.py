import msgspec
import pytest

from gaitnode.errors import GaitError
from gaitnode.gallery.file import load
from gaitnode.gallery.gallery import Gallery, Rows
from gaitnode.gallery.matcher import Matcher, refreshed


@pytest.fixture(scope="module")
def gallery(site_gallery):
    return load(site_gallery)


def best(matcher, walk):
    return matcher.match(matcher.describe(walk), walk.seconds).candidates[0]


@pytest.mark.parametrize("cue", [None, "eigengait", "parts", "covariance", "embedding"])
def test_each_cue_ranks_a_held_out_walk_first(gallery, cue):
    matcher = Matcher(Gallery(gallery.walks[::2]), cue=cue)
    assert [best(matcher, walk.walk()).identity for walk in gallery.walks[1::2]] == gallery.people


def test_descriptors_of_an_older_model_are_derived_again(gallery):
    stale = {"embedding:older": Rows(1, bytes(8))}
    old = Gallery(tuple(msgspec.structs.replace(walk, descriptors=stale) for walk in gallery.walks))
    probe = gallery.walks[0].walk().until(2)
    assert best(Matcher(old), probe).score == pytest.approx(best(Matcher(gallery), probe).score, abs=0.3)
    assert old.id == gallery.id
    assert refreshed(old).walks[0].descriptors.keys() == gallery.walks[0].descriptors.keys()


@pytest.mark.parametrize(("option", "message"), [({"cue": "face"}, "choose from"), ({"false_name_rate": 1}, "share")])
def test_bad_options_are_named(gallery, option, message):
    with pytest.raises(GaitError, match=message):
        Matcher(gallery, **option)
