import msgspec
import pytest

from gaitnode.errors import GaitError
from gaitnode.gallery.file import decode, encode, load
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


@pytest.mark.parametrize("rows", [None, Rows(1, bytes(8)), Rows(0, b"")], ids=["older", "too narrow", "empty"])
def test_descriptors_of_an_older_model_or_another_shape_are_derived_again(gallery, rows):
    tags = Matcher(gallery).models.tags
    stale = {tags["embedding"]: rows, tags["conditions"]: rows} if rows else {"embedding:older": Rows(1, bytes(8))}
    old = Gallery(tuple(msgspec.structs.replace(walk, descriptors=stale) for walk in gallery.walks))
    probe = gallery.walks[0].walk().first(2)
    assert best(Matcher(old), probe).score == pytest.approx(best(Matcher(gallery), probe).score, abs=0.3)
    assert old.id == gallery.id
    assert refreshed(old).walks[0].descriptors.keys() == gallery.walks[0].descriptors.keys()


def test_cues_that_a_site_trained_under_the_last_release_are_kept_but_not_used(gallery):
    old = {"fusion.json": b"{}", "strips.npz": b"of another shape", "embedding.onnx": b"their own"}
    theirs, probe = Gallery(gallery.walks, old), gallery.walks[0].walk().first(2)
    assert best(Matcher(theirs), probe) == best(Matcher(gallery), probe)
    assert refreshed(theirs).models == old


@pytest.mark.parametrize(("option", "message"), [({"cue": "face"}, "choose from"), ({"false_name_rate": 1}, "share")])
def test_bad_options_are_named(gallery, option, message):
    with pytest.raises(GaitError, match=message):
        Matcher(gallery, **option)


def test_a_dismissed_visitor_travels_in_the_file_and_takes_nobodys_name(gallery):
    twin = msgspec.structs.replace(gallery.walks_of("Alice")[0], person="1a2b3c")
    guarded = decode(encode(Gallery(gallery.walks, visitors=(twin,))), "a push")
    assert guarded.people == gallery.people
    assert guarded.id != gallery.id
    for name, named in (("Alice", False), ("Bob", True)):
        matcher, walk = Matcher(guarded), gallery.walks_of(name)[0].walk()
        assert matcher.match(matcher.describe(walk), walk.seconds).accepted == named


def test_an_alarm_rests_on_what_the_walks_own_camera_knows(gallery):
    here, elsewhere = gallery.walks_of("Bob")[0], gallery.walks_of("Alice")[0]
    walks = (msgspec.structs.replace(here, camera="hall"), msgspec.structs.replace(elsewhere, person="Bob"))
    matcher, walk = Matcher(Gallery(walks)), gallery.walks_of("Alice")[1].walk()
    hall, drive = (matcher.match(matcher.describe(walk), walk.seconds, camera=name) for name in ("hall", "drive"))
    assert hall.familiarity < drive.familiarity - 1
    assert (hall.gait_scores == drive.gait_scores).all()
    assert not (hall.accepted and hall.stranger)


@pytest.mark.parametrize("enrolled", ["Alice", "Bob", "Carol"])
def test_looking_different_does_not_lend_the_only_name_there_is(gallery, enrolled):
    matcher = Matcher(Gallery(tuple(gallery.walks_of(enrolled))))
    named = {e.person for e in gallery.walks if matcher.match(matcher.describe(w := e.walk()), w.seconds).accepted}
    assert named == {enrolled}
