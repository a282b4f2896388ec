"""Recognise enrolled people by how they walk: frames in, names out. docs/library.md shows how."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gaitnode.ended import EndedTrack
    from gaitnode.errors import GaitError
    from gaitnode.event import WalkEvent
    from gaitnode.gallery.file import load
    from gaitnode.gallery.matcher import Matcher
    from gaitnode.recognizer import Recognizer
    from gaitnode.video.files import read_frames
    from gaitnode.video.frame import Frame

__all__ = ["EndedTrack", "Frame", "GaitError", "Matcher", "Recognizer", "WalkEvent", "load", "read_frames"]

_MODULES = {
    "EndedTrack": "ended",
    "Frame": "video.frame",
    "GaitError": "errors",
    "Matcher": "gallery.matcher",
    "Recognizer": "recognizer",
    "WalkEvent": "event",
    "load": "gallery.file",
    "read_frames": "video.files",
}


def __getattr__(name: str) -> object:
    """On first use, so that `gaitnode --help` is quick, and a command can limit numpy's threads before it loads."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
