"""What the two command lines share: how they start, and how they fail."""

import os
import sys

import typer

from gaitnode.errors import GaitError


def new_app(summary: str) -> typer.Typer:
    # Rich tracebacks can print local variables, and with them passwords.
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def run_app(app: typer.Typer) -> None:
    """Run a command; bad input ends it with one message and exit status 1."""
    # Our matrices are small: more BLAS threads only spin. This must precede numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except GaitError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
