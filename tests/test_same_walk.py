"""One real walk, saved in the ways that people's files come, always gives the same name."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from gaitlab.enrolment.enrol import Reading, enrol
from gaitnode.clips import walks_in
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame

ENROLLED = ("person01", "person02", "person03")
WALKER, SPAN = "person01", slice(25, 140)  # frames of the first pass in d1-b.mp4
ENTERED, FPS = 42, 25  # the first of them with the whole body in view


@pytest.fixture(scope="module")
def matcher(data):
    return Matcher(enrol(Gallery(), [(name, data / "kth" / name / "d1-a.mp4") for name in ENROLLED], Reading()))


@pytest.fixture(scope="module")
def walk(data):
    return [frame.luma for frame in read_frames(data / "kth" / WALKER / "d1-b.mp4")][SPAN]


def names(matcher, clip):
    return [event.identity for event in walks_in(clip, Recognizer(matcher))]


def save(path, walk, *, fps=FPS, header=None, change=None, prepare=None, codec="libx264", pixels="yuv420p"):
    """`fps` may be a list of rates, which take turns. With a `header` rate, only the timestamps tell the truth."""
    millis = np.cumsum(np.resize(1000 / np.array(fps), 10 * len(walk)))
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, header or fps, {"preset": "ultrafast"} if codec == "libx264" else {})
        stream.codec_context.pix_fmt, stream.codec_context.thread_count = pixels, 1
        if header:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, time in enumerate(millis[millis < 1000 * (len(walk) - 1) / FPS]):
            picture = walk[round(time * FPS / 1000)]
            picture = np.ascontiguousarray(change(picture) if change else picture)
            if not index:
                stream.codec_context.height, stream.codec_context.width = picture.shape
            frame = av.VideoFrame.from_ndarray(picture, "gray")
            frame.pts = round(time) if header else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def resized(width, height):
    return lambda picture: cv2.resize(picture, (width, height))


def turned(degrees):
    return {
        "change": lambda picture: np.rot90(picture, -degrees // 90),
        "prepare": lambda stream: stream.set_display_rotation(degrees),
    }


def with_wide_pixels(stream):
    stream.codec_context.sample_aspect_ratio = Fraction(4, 3)


def dark_and_noisy(picture):
    noise = np.random.default_rng(picture.sum()).normal(0, 2, picture.shape)
    return (picture / 3 + noise).clip(0, 255).astype(np.uint8)


CLIPS = {
    **{f"clip.{suffix}": {} for suffix in ("mp4", "mov", "mkv", "avi", "ts")},
    "few-timestamps.mpg": {},
    "clip.mjpeg": {"codec": "mjpeg", "pixels": "yuvj420p"},
    **{f"{fps}-fps.mp4": {"fps": fps} for fps in (10, 15, 30, 60)},
    "uneven.mkv": {"fps": [25, 8, 30, 12, 50], "header": 25},
    "wrong-header.mp4": {"header": 2000},
    **{f"turned-{degrees}.mp4": turned(degrees) for degrees in (90, 180, 270)},
    "wide-pixels.mp4": {"change": resized(120, 120), "prepare": with_wide_pixels},
    "10-bit.mp4": {"pixels": "yuv420p10le"},
    "640x480.mp4": {"change": resized(640, 480)},
    "4K.mp4": {"change": resized(3840, 2880), "fps": 10},
    "dark-and-noisy.mp4": {"change": dark_and_noisy},
}


@pytest.mark.parametrize("name", CLIPS)
def test_as_a_video(matcher, walk, tmp_path, name):
    assert names(matcher, save(tmp_path / name, walk, **CLIPS[name])) == [WALKER]


@pytest.mark.parametrize(("dim_frames", "frames"), [(15, 90), (1, 48)])
def test_from_a_camera_that_wakes_with_the_walker_in_view(matcher, walk, dim_frames, frames):
    recognizer, events = Recognizer(matcher), []
    for number, picture in enumerate(walk[ENTERED - dim_frames :][:frames]):
        large = cv2.resize(cv2.copyMakeBorder(picture, 75, 75, 0, 0, cv2.BORDER_REPLICATE), (640, 1080))
        lit = cv2.convertScaleAbs(large, alpha=min(1, (number + 0.2) / dim_frames))
        events += recognizer.feed(Frame(number / FPS, lit))
    assert [event.identity for event in (*events, *recognizer.finish())] == [WALKER]


def test_as_a_folder_of_frames_with_strays(matcher, walk, tmp_path):
    for number, picture in enumerate(walk, 1):
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
    for stray in ("Thumbs.db", "._1.png", "notes.txt"):
        (tmp_path / stray).write_text("stray")
    assert names(matcher, tmp_path) == [WALKER]


def test_truncated_after_most_of_the_walk(matcher, walk, tmp_path, caplog):
    clip = save(tmp_path / "clip.mkv", walk)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 4 // 5])
    assert names(matcher, clip) == [WALKER]
    assert "truncated" in caplog.text
