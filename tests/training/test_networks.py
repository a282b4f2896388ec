import importlib.util
import shutil
import zipfile

import numpy as np
import pytest

from gaitlab.datasets.casia import read_casia
from gaitnode.gallery.file import load
from tests.support.needs import missing
from tests.support.site import command, film, identify, refusal


@pytest.fixture(autouse=True)
def _torch():
    if not importlib.util.find_spec("torch"):
        missing("the train extra")


@pytest.fixture(scope="module")
def few(data, tmp_path_factory):
    """A corner of CASIA-B: three people to train on and four to calibrate on, from the side."""
    folder = tmp_path_factory.mktemp("casia")
    for person in ("001", "002", "003", "063", "064", "065", "066"):
        with np.load(data / "casia-b" / f"{person}.npz") as walks:
            np.savez(folder / person, **{key: walks[key] for key in walks if key.endswith("_090")})
    return folder


def test_a_resumed_run_equals_an_unbroken_one_and_learns(tmp_path):
    import torch

    from gaitlab.training.loop import CHECKPOINT_STEPS, train

    def run(checkpoint, stop_at=None):
        torch.manual_seed(0)
        network, losses = torch.nn.Conv2d(8, 8, 1), []

        def loss_at(step):
            inputs = torch.randn(4, 8, 2, 2, generator=torch.Generator().manual_seed(step))
            return (network(inputs) - inputs).square().mean()

        for step, loss in train(network, loss_at, 2 * CHECKPOINT_STEPS, tmp_path / checkpoint):
            losses.append(loss)
            if step == stop_at:
                break
        return losses

    unbroken = run("unbroken")
    run("broken", stop_at=CHECKPOINT_STEPS + 7)
    assert run("broken") == unbroken[CHECKPOINT_STEPS:]
    assert unbroken[-1] < unbroken[0] / 10


def test_only_the_same_run_on_the_same_data_resumes(tmp_path):
    import torch

    from gaitlab.training.run import Run

    def steps_taken(data, seed=0):
        network, taken = torch.nn.Conv2d(8, 8, 1), []
        run = Run(tmp_path, 3, seed)
        run.fit("net", network, lambda *_: taken.append(1) or network.weight.sum(), network, [np.uint8(data)])
        return len(taken)

    assert [steps_taken([1]), steps_taken([1]), steps_taken([2]), steps_taken([1], seed=1)] == [3, 0, 3, 3]


def test_networks_fine_tuned_on_a_site_travel_in_its_gallery(few, site_gallery, tmp_path):
    models, clip = tmp_path / "models", film(tmp_path / "bob.mp4", "Bob", seed=3)
    for network, more in (("refiner", ("--scene", clip)), ("embedding", ())):
        done = command("gaitlab", "train", network, few, "-o", models, "--site", site_gallery, "--steps", 2, *more)
        assert done.returncode == 0, done.stderr
    gallery = shutil.copy(site_gallery, tmp_path / "own.gallery")
    assert command("gaitlab", "gallery", "refresh", gallery, "--models", models).returncode == 0
    assert set(load(gallery).models) >= {"refiner.onnx", "embedding.onnx", "strips.npz", "verdict.json"}
    assert load(gallery).walks[0].descriptors.keys() != load(site_gallery).walks[0].descriptors.keys()
    shutil.rmtree(models)
    (event,) = identify(gallery, clip)
    assert event["candidates"][0]["identity"] == "Bob"


def test_an_action_dictionary_from_ones_own_clips(data, site_gallery, tmp_path):
    for action, people in {"walk": ("ido",), "hop": ("eli", "ido", "moshe")}.items():
        (tmp_path / "clips" / action).mkdir(parents=True)
        for person in people:
            clip = data / "weizmann" / f"{person}_{action.replace('hop', 'jump')}.mp4"
            (tmp_path / "clips" / action / clip.name).symlink_to(clip)
    done = command("gaitlab", "train", "actions", tmp_path / "clips", "-o", tmp_path / "models")
    assert done.returncode == 0, done.stderr
    gallery = shutil.copy(site_gallery, tmp_path / "own.gallery")
    command("gaitlab", "gallery", "refresh", gallery, "--models", tmp_path / "models")
    unseen = [data / "weizmann" / name for name in ("shahar_jump.mp4", "lyova_walk.mp4")]
    assert [event["action"] for event in identify(gallery, *unseen)] == ["hop", "walk"]


def test_the_databases_own_folders_read_like_the_packed_files(data, tmp_path):
    zipfile.ZipFile(data / "casia-b/original-layout-sample.zip").extractall(tmp_path)
    packed = {(r.take, r.view): r.walk().silhouettes for r in read_casia(data / "casia-b", [1])}
    for recording in read_casia(tmp_path / "GaitDatasetB-silh", [1]):
        ours, theirs = recording.walk().silhouettes.mean(0), packed[recording.take, recording.view].mean(0)
        assert abs(ours - theirs).mean() < 0.02


def test_a_folder_without_the_data_is_named(tmp_path):
    assert "holds none of CASIA-B" in refusal(command("gaitlab", "train", "embedding", tmp_path, "-o", tmp_path / "m"))
