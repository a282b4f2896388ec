"""What the two command lines share: how they start, and how they fail."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from pathlib import PurePath
from typing import NoReturn

from gaitnode.errors import GaitError
from gaitnode.text import PrintableFormatter, printable
from gaitnode.video.address import is_url, without_password

MASKS_HELP = "The input is already silhouettes, white on black."
VERSION_HELP = "Print the version."
SURPLUS = "too many arguments; put quotes around a name that has spaces"  # which may be a password, so none is shown
FPS_HELP = "Frames a second. Default: a video's own; 25 for a folder."

_EXTRAS = {"amqtt": "lab", "jinja2": "lab", "scipy": "lab", "torch": "train", "onnxscript": "train"}
# Our arrays are small: more threads only spin, and huge pages only take room. numpy and OpenCV read these on import.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1", "NUMPY_MADVISE_HUGEPAGE": "0"}
_OBJECTS_PER_COLLECTION = 50_000  # at Python's own rate, imports set off dozens of searches that find no garbage


def run_command(command: Callable[[], object]) -> None:
    """Bad input ends it with one message and exit status 1."""
    os.environ.update(_ENVIRONMENT | os.environ)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    log = logging.StreamHandler()
    log.setFormatter(PrintableFormatter())
    logging.basicConfig(handlers=[log])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal's encoding lacks
    try:
        command()
    except GaitError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise
        sys.exit(f'error: this needs {error.name}; install it with: pip install ".[{extra}]" in the gaitnode folder')
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail again
        sys.exit(141)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    gc.freeze()  # spares the exit a last search


def version() -> str:
    from importlib import metadata  # slow to load

    return metadata.version("gaitnode")


def discreet(message: str) -> str:
    """Safe to show, although it may repeat an argument, such as a camera's URL that was given in place of a file."""
    values = (argument.partition("=")[2] if argument.startswith("-") else argument for argument in sys.argv[1:])
    for url in filter(is_url, values):
        for spelling in (url, repr(url)[1:-1], str(PurePath(url))):
            message = message.replace(spelling, without_password(url))
    return printable(message)


def _fail(message: str) -> NoReturn:
    sys.exit(f"error: {discreet(message)}")
