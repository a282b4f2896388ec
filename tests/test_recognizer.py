from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaitlab.synthetic.walkers import CAST, render
from gaitnode.gallery.file import load
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame
from gaitnode.vision.track import Track


@pytest.fixture(scope="module")
def matcher(site_gallery):
    return Matcher(load(site_gallery))


def passes(*names, **options):
    return render([CAST[name] for name in names], seed=7, **options)


def events(matcher, frames, **options):
    recognizer = Recognizer(matcher, **options)
    return [event for frame in frames for event in recognizer.feed(frame)] + recognizer.finish()


def names(matcher, frames, **options):
    return [event.identity or event.verdict for event in events(matcher, frames, **options)]


def changed(frames, change):
    return (Frame(frame.time, change(frame.luma, frame.time)) for frame in frames)


def shifted(luma, across, down):
    move = np.array([[1, 0, across], [0, 1, down]], float)
    return cv2.warpAffine(luma, move, luma.shape[::-1], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("heading", ["left", "right"])
def test_the_enrolled_are_named_and_a_stranger_is_not(matcher, heading):
    bob, stranger, alice = events(matcher, passes("Bob", "Dave", "Alice", heading=heading))
    assert (bob.identity, stranger.verdict, stranger.identity, alice.identity) == ("Bob", "unknown", None, "Alice")
    assert (bob.action, bob.direction, bob.gallery) == ("walk", heading, matcher.gallery_id)
    assert bob.cadence == pytest.approx(CAST["Bob"].cadence, rel=0.06)
    assert bob.confidence > 0.9
    assert len(stranger.candidates) == 3


def test_a_name_comes_while_the_walker_is_still_in_view(matcher):
    recognizer, frames = Recognizer(matcher), list(passes("Bob"))
    (named_at,) = [frame.time for frame in frames if recognizer.feed(frame)]
    assert named_at < frames[-1].time - 2
    assert recognizer.finish() == []


def test_a_look_that_gives_a_name_builds_the_walk_once(matcher, monkeypatch):
    built, build = [], Track.walk
    monkeypatch.setattr(Track, "walk", lambda track: built.append(track.seconds) or build(track))
    assert names(matcher, passes("Bob")) == ["Bob"]
    assert len(built) == len(set(built)) > 0


def test_a_gallery_of_one_refuses_strangers(site_gallery):
    alone = Matcher(load(site_gallery).without("Alice").without("Carol"))
    assert names(alone, passes("Alice", "Bob", "Dave")) == ["unknown", "Bob", "unknown"]


def test_an_empty_gallery_knows_nobody():
    assert names(Matcher(Gallery()), passes("Bob")) == ["unknown"]


@pytest.mark.parametrize(("fps", "size"), [(10, (320, 240)), (60, (320, 240)), (25, (160, 120)), (15, (1920, 1440))])
def test_frame_rate_and_size_do_not_matter(matcher, fps, size):
    assert names(matcher, passes("Bob", fps=fps, size=size)) == ["Bob"]


def test_a_walker_in_view_from_the_first_frame(matcher):
    assert names(matcher, (frame for frame in passes("Bob") if frame.time > 2)) == ["Bob"]


def test_a_stride_of_two_and_a_half_seconds_is_a_walk(matcher):
    (event,) = events(matcher, render([replace(CAST["Dave"], cadence=49)]))
    assert (event.verdict, event.action) == ("unknown", "walk")
    assert event.cadence == pytest.approx(49, rel=0.06)


def _dark_and_noisy(luma, time):
    noise = np.random.default_rng(round(time * 100)).normal(0, 3, luma.shape)
    return (luma * 0.25 + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda luma, time: shifted(luma, time, time / 2), id="drift"),
        pytest.param(lambda luma, time: cv2.convertScaleAbs(luma, alpha=1.1 - 0.07 * time), id="exposure ramp"),
        pytest.param(
            lambda luma, time: cv2.putText(luma.copy(), f"{time:.0f}:00", (4, 20), 0, 0.6, 255, 2), id="clock"
        ),
        pytest.param(_dark_and_noisy, id="dark and noisy"),
    ],
)
def test_what_cameras_do_changes_no_name(matcher, change):
    assert names(matcher, changed(passes("Bob"), change)) == ["Bob"]


@pytest.mark.parametrize(
    "upset",
    [
        pytest.param(lambda luma: (255 * (luma / 255) ** 2.5).astype(np.uint8), id="infrared"),
        pytest.param(lambda luma: cv2.convertScaleAbs(luma, alpha=0.5), id="light"),
        pytest.param(lambda luma: shifted(luma, 25, 12), id="knock"),
        pytest.param(lambda luma: cv2.resize(luma, (480, 360)), id="new size"),
    ],
)
def test_an_upset_gives_no_name_and_the_next_walk_is_known(matcher, upset):
    seen = names(matcher, changed(passes("Dave", "Bob"), lambda luma, time: upset(luma) if time > 2.6 else luma))
    assert seen[-1] == "Bob"
    assert set(seen[:-1]) <= {"unknown", "unclear"}


def test_an_ignored_region_gives_no_event(matcher):
    assert names(matcher, passes("Bob"), ignore=[(0, 0.1, 1, 1)]) == []


def test_an_ignored_region_holds_for_masks_too(matcher):
    assert names(matcher, passes("Bob", masks=True), masks=True, ignore=[(0, 0.1, 1, 1)]) == []


def test_turning_back_in_an_ignored_region_starts_no_walk_there(matcher):
    there = [frame.luma for frame in passes("Bob") if frame.time < 4]
    starts = {}
    events(
        matcher,
        (Frame(i / 25, luma) for i, luma in enumerate(there + there[::-1])),
        ignore=[(0.35, 0, 1, 1)],
        on_sighting=lambda track, _: starts.setdefault(track.number, track.first.box.x),
    )
    assert len(starts) > 1
    assert max(starts.values()) < 0.35 * 320


def test_a_large_ignored_screen_may_flash(matcher):
    def beside_a_screen(luma, time):
        return np.hstack([luma, np.full((240, 400), 230 if int(2 * time) % 2 else 30, np.uint8)])

    assert names(matcher, changed(passes("Bob"), beside_a_screen), ignore=[(0.44, 0, 1, 1)]) == ["Bob"]


def test_repeated_frames_do_not_break_a_walk(matcher):
    assert names(matcher, (frame for frame in passes("Bob") for _ in range(2))) == ["Bob"]


def test_hidden_feet_give_a_reason_and_no_name(matcher):
    (event,) = events(matcher, changed(passes("Bob"), lambda luma, _: luma[:185]))
    assert (event.verdict, event.reason) == ("unclear", "cut by the edge")


def test_two_people_who_cross_get_no_wrong_name(matcher):
    wide = {"size": (560, 240)}
    both = zip(passes("Bob", **wide), passes("Alice", heading="left", **wide), strict=False)
    seen = events(matcher, (Frame(a.time, np.minimum(a.luma, b.luma)) for a, b in both))
    assert {(e.identity, e.direction) for e in seen if e.identity} == {("Bob", "right"), ("Alice", "left")}


@pytest.mark.parametrize("clip", ["highway", "trees"])
def test_cars_and_trees_give_no_event(matcher, data, clip):
    assert events(matcher, read_frames(data / "no-people" / f"{clip}.mp4")) == []


@pytest.mark.parametrize("clip", ["daria_run", "ido_run", "eli_jump"])
def test_a_runner_or_jumper_is_reported_as_that(matcher, data, clip):
    (event,) = events(matcher, read_frames(data / "weizmann" / f"{clip}.mp4"))
    assert (event.verdict, event.reason, event.action) == ("unclear", "not walking", clip.partition("_")[2])
