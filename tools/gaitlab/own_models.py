"""A folder of models that `gaitlab train` wrote."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from gaitnode.cues.models import CUE_FILES, Models
from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher

NODE_FILES = (*CUE_FILES, "verdict.json", "refiner.onnx", "refiner.tflite", "actions.npz")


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
    return models


def shared_models(own: Mapping[str, bytes]) -> Models:
    """For a worker's jobs, which each bring a copy of the same files: the process loads them once."""
    return _loaded(tuple(own.items()))


@lru_cache(maxsize=1)
def _loaded(files: tuple[tuple[str, bytes], ...]) -> Models:
    return Models(dict(files))
