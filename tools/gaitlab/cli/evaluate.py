"""`gaitlab evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitlab.cli.gallery import Camera
from gaitlab.cli.options import Fps, Json, Masks, OwnModels
from gaitnode.cli.output import say, say_json
from gaitnode.text import printable

if TYPE_CHECKING:
    from gaitlab.evaluation.tables import Table


def evaluate(
    source: Annotated[
        Path, typer.Argument(help="A folder of people as for `enroll`, CASIA-B's folder, or Weizmann's .mat file.")
    ],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write this HTML page too.")] = None,
    json: Json = False,
    masks: Masks = False,
    fps: Fps = None,
    camera: Camera = None,
    models: OwnModels = None,
) -> None:
    """Measure how well your own people are recognised, or run a standard protocol."""
    import msgspec

    from gaitlab.enrolment.enrol import Reading
    from gaitlab.evaluation.run import report_on
    from gaitlab.own_models import chosen_models
    from gaitnode.cues.models import Models

    evaluation = report_on(source, Models(chosen_models(models)), Reading(masks, fps, camera), output)
    if json:
        say_json(msgspec.to_builtins(evaluation.report) | ({"advice": evaluation.advice} if evaluation.advice else {}))
    else:
        _print_tables(evaluation.tables, evaluation.advice)
    if output:
        say(f"Open {output}", err=True)


def _print_tables(tables: Sequence["Table"], advice: Sequence[str]) -> None:
    import rich.table
    from rich import box
    from rich.console import Console
    from rich.text import Text

    console = Console(markup=False, emoji=False, highlight=False)
    for table in tables:
        columns = (rich.table.Column(heading, overflow="fold") for heading in table.header)
        grid = rich.table.Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for label, cells in table.rows:
            grid.add_row(
                Text(printable(label)),
                *(Text.assemble(printable(text), (aside and f" {aside}", "dim")) for text, aside in cells),
            )
        console.print(Text(table.title, "bold"), grid, Text(f"{table.note}\n", "dim"))
    if advice:
        steps = rich.table.Table.grid("", rich.table.Column(overflow="fold"), padding=(0, 1))
        for number, line in enumerate(advice, 1):
            steps.add_row(f"{number}.", Text(printable(line)))
        console.print(Text("What to do next", "bold"), steps)
