"""What `gaitlab`'s commands have in common."""

from pathlib import Path
from typing import Annotated

import typer

from gaitnode.cli.command import FPS_HELP, MASKS_HELP

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for other programs.")]
Masks = Annotated[bool, typer.Option("--masks", help=MASKS_HELP)]
Fps = Annotated[float | None, typer.Option(help=FPS_HELP)]
OwnModels = Annotated[Path | None, typer.Option(help="A folder from `gaitlab train`, in place of the shipped models.")]


def new_app(summary: str) -> typer.Typer:
    # Rich tracebacks can print local variables, and with them passwords.
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
