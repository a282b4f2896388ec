"""What the two command lines share: options, how they start, and how they fail."""

import logging
import os
import sys
from typing import Annotated

import typer

from gaitnode.errors import GaitError

EXTRAS = {
    "amqtt": "lab",
    "jinja2": "lab",
    "scipy": "lab",
    "torch": "train",
    "onnxscript": "train",
    "litert_torch": "export",
}

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for other programs.")]
Masks = Annotated[bool, typer.Option("--masks", help="The input is already silhouettes, white on black.")]
Fps = Annotated[
    float | None, typer.Option(min=1, max=240, help="Frames a second. Default: a video's own; 25 for a folder.")
]
Cue = Annotated[str | None, typer.Option(help="Match by one cue alone: eigengait, parts, covariance or embedding.")]
FalseNameRate = Annotated[float, typer.Option(help="The share of strangers' walks that may get a name.")]


def new_app(summary: str) -> typer.Typer:
    # Rich tracebacks can print local variables, and with them passwords.
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def run_app(app: typer.Typer) -> None:
    """Run a command; bad input ends it with one message and exit status 1."""
    # Our arrays are small: more threads only spin. This must precede the import of numpy and OpenCV.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except GaitError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if (extra := EXTRAS.get((error.name or "").partition(".")[0])) is None:
            raise
        sys.exit(f'error: this needs {error.name}; install it with: pip install ".[{extra}]" in the gaitnode folder')
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
