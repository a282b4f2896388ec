import os
import subprocess
import sys
from importlib import resources
from importlib.util import find_spec

import numpy as np
import pytest

import gaitmodels
from gaitlab.synthetic.walkers import CAST, render
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gallery.file import load
from gaitnode.gallery.matcher import Matcher
from gaitnode.network import DEFAULT_RUNTIME
from gaitnode.recognizer import Recognizer
from tests.support.needs import missing


@pytest.fixture
def with_litert():
    if not find_spec("ai_edge_litert"):
        missing("LiteRT")


@pytest.mark.usefixtures("with_litert")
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
@pytest.mark.usefixtures("with_litert")
def test_both_runtimes_give_the_same_numbers(name, shape, top):
    inputs = np.random.default_rng(0).integers(0, top + 1, shape).astype(np.float32)
    onnx, litert = (Models(runtime=runtime).network(name)(inputs) for runtime in ("onnx", "litert"))
    np.testing.assert_allclose(litert, onnx, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("runtime", sorted({DEFAULT_RUNTIME, "onnx"}))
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


def test_without_litert_a_node_runs_on_onnx_and_says_so_if_asked_for_litert():
    code = """if True:
        import sys
        sys.modules["ai_edge_litert"] = None
        from gaitnode.config import Config
        from gaitnode.cues.models import Models
        Models(runtime=Config("hall").runtime).load_all()
        print("loaded")
        Models(runtime="litert").load_all()"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stdout == "loaded\n"
    assert "the runtime 'litert' is not installed" in done.stderr
