import os
import subprocess
import sys
from importlib import resources

import numpy as np
import pytest

import gaitmodels
from gaitlab.synthetic.walkers import CAST, render
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gallery.file import load
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer


def test_both_runtimes_give_the_same_event(site_gallery):
    frames, events = list(render([CAST["Bob"]], seed=4)), []
    for runtime in ("onnx", "litert"):
        recognizer = Recognizer(Matcher(load(site_gallery), runtime=runtime))
        events += [event for frame in frames for event in recognizer.feed(frame)]
    onnx, litert = events
    assert (litert.identity, litert.start, litert.end) == ("Bob", onnx.start, onnx.end)
    assert [c.score for c in litert.candidates] == pytest.approx([c.score for c in onnx.candidates], abs=0.2)


@pytest.mark.parametrize(
    ("name", "shape", "top"), [("refiner", (1, 2, 96, 64), 255), ("embedding", (1, 16, 3, 64, 40), 1)]
)
def test_both_runtimes_give_the_same_numbers(name, shape, top):
    inputs = np.random.default_rng(0).integers(0, top + 1, shape).astype(np.float32)
    onnx, litert = (Models(runtime=runtime).network(name)(inputs) for runtime in ("onnx", "litert"))
    np.testing.assert_allclose(litert, onnx, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("runtime", ["litert", "onnx"])
def test_a_runtime_says_nothing_and_keeps_no_telemetry(runtime, tmp_path):
    """ONNX Runtime's telemetry, unless stopped, begins by writing a device id and a queue into the home folder."""
    code = f"from gaitnode.cues.models import Models; Models(runtime={runtime!r}).load_all()"
    bare = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    done = subprocess.run([sys.executable, "-B", "-c", code], env=bare, capture_output=True, check=True)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == (b"", b"", [])


def test_constants_of_another_network_are_refused():
    other = gaitmodels.read("embedding.onnx") + b"\x32\x01x"  # the same graph with a doc string: another fingerprint
    with pytest.raises(GaitError, match="another embedding network"):
        _ = Models({"embedding.onnx": other}).cues


def test_the_shipped_models_are_small_and_each_has_a_card():
    folder = resources.files(gaitmodels)
    files = [file for file in folder.iterdir() if file.is_file() and not file.name.endswith(".py")]
    cards = " ".join(card.read_text(encoding="utf-8") for card in folder.joinpath("cards").iterdir())
    assert sum(len(file.read_bytes()) for file in files) < 12e6
    assert [file.name for file in files if file.name not in cards] == []
