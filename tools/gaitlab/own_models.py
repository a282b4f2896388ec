"""A folder of models that `gaitlab train` wrote."""

from pathlib import Path

from gaitnode.errors import GaitError

CALIBRATED_FILES = ("eigengait.npz", "parts.npz", "covariance.npz", "embedding.onnx", "strips.npz")
NODE_FILES = (*CALIBRATED_FILES, "embedding.tflite", "fusion.json", "refiner.onnx", "refiner.tflite", "actions.npz")


def own_models(folder: Path) -> dict[str, bytes]:
    """Those of a node's files that are there."""
    return {name: (folder / name).read_bytes() for name in NODE_FILES if (folder / name).exists()}


def chosen_models(folder: Path | None) -> dict[str, bytes]:
    """For an option that names such a folder; without it, the shipped models serve."""
    models = own_models(folder) if folder else {}
    if folder and not models:
        raise GaitError(f"{folder} holds no models; `gaitlab train` writes them")
    return models
