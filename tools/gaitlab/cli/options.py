"""What `gaitlab`'s commands have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gaitnode.cli.command import FPS_HELP, MASKS_HELP, SURPLUS, discreet

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for other programs.")]
Masks = Annotated[bool, typer.Option("--masks", help=MASKS_HELP)]
Fps = Annotated[float | None, typer.Option(help=FPS_HELP)]
OwnModels = Annotated[Path | None, typer.Option(help="A folder from `gaitlab train`, in place of the shipped models.")]


@contextmanager
def _discreetly() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        error.message = SURPLUS if "unexpected extra argument" in error.message else discreet(error.message)
        raise


class _DiscreetGroup(TyperGroup):
    """Typer's complaints repeat the arguments, and one may hold a password or a terminal escape."""

    def make_context(self, *arguments: Any, **options: Any) -> Any:  # noqa: ANN401
        with _discreetly():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: Any) -> Any:  # noqa: ANN401
        with _discreetly():
            return super().invoke(ctx)


def new_app(summary: str) -> typer.Typer:
    # Rich tracebacks can print local variables, and with them passwords.
    return typer.Typer(
        cls=_DiscreetGroup, help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
