"""Trained networks and fitted constants. Each has a card in `cards/`."""

from importlib import resources


def read(name: str) -> bytes:
    """The content of one shipped file, such as `embedding.onnx`."""
    return resources.files(__name__).joinpath(name).read_bytes()
