import numpy as np
import pytest

from gaitlab.synthetic.walkers import CAST, render
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.frame import Frame
from tests.support.nodes import cast_gallery


def masks_of(name, **options):
    return [frame.luma for frame in render([CAST[name]], masks=True, **options)]


def frames(pictures):
    return (Frame(index / 25, picture) for index, picture in enumerate(pictures))


def test_every_subscriber_gets_the_record_of_a_walk_that_was_named_early():
    first, second = [], []
    recognizer = Recognizer(Matcher(cast_gallery("Bob")), camera="hall", subscribers=[first.append, second.append])
    (event,) = [event for frame in render([CAST["Bob"]], seed=7) for event in recognizer.feed(frame)]
    assert recognizer.finish() == []
    assert [id(ended) for ended in first] == [id(ended) for ended in second]
    (ended,) = [ended for ended in first if ended.event]
    assert (ended.event, ended.camera, ended.refusal) == (event, "hall", None)
    assert event.identity == "Bob"
    assert ended.walk.times[-1] > event.end


@pytest.mark.parametrize(("other", "alone"), [("walks", False), ("leads", False), ("stands", True), ("is far", True)])
def test_a_walker_is_alone_unless_another_could_be_meant(other, alone):
    bob, alice = masks_of("Bob"), masks_of("Alice")
    above = {
        "walks": alice,
        "leads": alice[45:],
        "stands": [alice[len(alice) // 2]] * len(bob),
        "is far": masks_of("Alice", size=(320, 100)),
    }[other]
    above = above + [np.zeros_like(above[0])] * len(bob)
    pictures = [np.vstack(pair) for pair in zip(above, bob, strict=False)]
    tracks = Recognizer(Matcher(Gallery()), masks=True).ended_tracks(frames(pictures))
    (his,) = [ended for ended in tracks if ended.track.first.box.top >= len(above[0]) and ended.walk]
    assert (his.walked_alone, his.refusal) == (alone, None if alone else "more than one person in view")
