"""What holds for every command."""

import json
import stat
from importlib.metadata import version
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode.text import printable
from gaitnode.video.frame import Frame
from tests.support.site import command, film, identify

URL = "rtsp://me:hunter2\\@127.0.0.1/stream?p=hunter3"
CLEAR_SCREEN = "\x1b[2J\x9b2J"


@pytest.mark.parametrize("name", ["gaitnode", "gaitlab"])
def test_it_tells_its_version(name):
    done = command(name, "--version")
    assert (done.returncode, done.stdout) == (0, f"{name} {version('gaitnode')}\n")


@pytest.mark.parametrize(
    "line",
    [
        "gaitlab {}",
        "gaitlab fleet {}",
        "gaitlab demo {}",
        "gaitlab demo hunter2",
        "gaitlab inspect clip -o out --gallery={}",
        "gaitnode {}",
        "gaitnode run {}",
        "gaitnode run hunter2",
        "gaitnode run --password hunter2",
        "gaitnode identify clip --fps {}",
        "gaitnode identify clip --gallery={}",
    ],
)
def test_a_misplaced_password_is_not_repeated(line):
    done = command(*line.format(URL).split())
    assert done.returncode in (1, 2)
    assert "error" in done.stderr.lower()
    assert "hunter" not in done.stdout + done.stderr


def test_no_escape_in_a_name_reaches_the_terminal(site_gallery, tmp_path):
    clip = film(tmp_path / "people/Bob" / f"a{CLEAR_SCREEN}.mp4", "Bob", masks=True)
    gallery = tmp_path / f"b{CLEAR_SCREEN}.gallery"
    for arguments in [
        ("gaitlab", "enroll", tmp_path / "people", "-o", gallery, "--masks"),
        ("gaitlab", "gallery", "show", gallery),
        ("gaitlab", "inspect", clip, "-o", tmp_path / CLEAR_SCREEN, "--masks"),
        ("gaitlab", f"--{CLEAR_SCREEN}"),
        ("gaitnode", "run", f"--{CLEAR_SCREEN}"),
        ("gaitnode", "run", "--source", f"gone{CLEAR_SCREEN}.mp4"),
        ("gaitnode", "identify", "--gallery", site_gallery, "--masks", clip, f"gone{CLEAR_SCREEN}.mp4"),
    ]:
        done = command(*arguments)
        assert "2J" in done.stdout + done.stderr, arguments
        assert not {"\x1b", "\x9b"} & set(done.stdout + done.stderr), arguments


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_json_that_was_made_printable_keeps_its_meaning(text):
    assert json.loads(printable(json.dumps(text, ensure_ascii=False))) == text


def test_identify_labels_events_with_the_camera(site_gallery, people):
    (event,) = identify(site_gallery, "--camera", "porch", people / "Bob/left.mp4")
    assert (event["node"], event["identity"]) == ("porch", "Bob")


@pytest.mark.parametrize(
    ("frames", "why"),
    [
        (lambda: render([], masks=True), "nobody walks through this clip"),
        (
            lambda: (Frame(f.time, np.pad(f.luma, 60)) for f in render([CAST["Bob"]], size=(80, 40), masks=True)),
            "too small",
        ),
        (lambda: islice(render([CAST["Bob"]], masks=True), 55), "brief"),
    ],
)
def test_identify_says_why_a_clip_gives_no_walk(site_gallery, tmp_path, frames, why):
    write_video(tmp_path / "clip.mp4", frames())
    done = command("gaitnode", "identify", "--gallery", site_gallery, "--masks", tmp_path / "clip.mp4")
    assert (done.returncode, done.stdout) == (0, "")
    assert why in done.stderr


def test_only_its_owner_can_read_what_inspect_writes(tmp_path):
    clip, out = film(tmp_path / "clip.mp4", "Bob", masks=True, fps=10), tmp_path / "shared"
    out.mkdir(0o755)
    assert command("gaitlab", "inspect", clip, "-o", out, "--masks", "--dump").returncode == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in out.rglob("*")} == {0o600, 0o700}
