"""A folder of models that `gaitlab train` wrote."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import msgspec

from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher

CALIBRATED_FILES = ("eigengait.npz", "parts.npz", "covariance.npz", "embedding.onnx", "strips.npz")
NODE_FILES = (*CALIBRATED_FILES, "embedding.tflite", "fusion.json", "refiner.onnx", "refiner.tflite", "actions.npz")


def own_models(folder: Path) -> dict[str, bytes]:
    """Those of a node's files that are there."""
    return {name: (folder / name).read_bytes() for name in NODE_FILES if (folder / name).exists()}


def chosen_models(folder: Path | None) -> dict[str, bytes]:
    """For an option that names such a folder; without it, the shipped models serve."""
    if folder is None:
        return {}
    if not (models := own_models(folder)):
        raise GaitError(f"{folder} holds no models; `gaitlab train` writes them")
    try:
        Matcher(Gallery(models=models)).models.load_all()
    except GaitError as error:
        raise GaitError(f"cannot use the models in {folder}: {error}") from error
    except (msgspec.MsgspecError, AttributeError, KeyError) as error:
        raise GaitError(f"{folder / 'fusion.json'} is damaged; make it again with `gaitlab train fusion`") from error
    return models


def calibrated_models(folder: Path | None) -> dict[str, bytes]:
    """The chosen models, for a gallery: new cues under the shipped calibration could name strangers."""
    models = chosen_models(folder)
    if models.keys() & CALIBRATED_FILES and "fusion.json" not in models:
        raise GaitError(f"the models in {folder} are not calibrated; run `gaitlab train fusion` on them")
    return models


def shared_models(own: Mapping[str, bytes]) -> Models:
    """For a worker's jobs, which each bring a copy of the same files: the process loads them once."""
    return _loaded(tuple(own.items()))


@lru_cache(maxsize=1)
def _loaded(files: tuple[tuple[str, bytes], ...]) -> Models:
    return Models(dict(files))
