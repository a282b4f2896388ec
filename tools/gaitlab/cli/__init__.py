"""The `gaitlab` command, a module for each group. Each command imports what it needs, so that `--help` is quick."""

from typing import Annotated

import typer

from gaitlab.cli import demo, evaluate, fleet, gallery, household, hub, inspect, train
from gaitlab.cli.options import new_app
from gaitnode.cli.command import VERSION_HELP, run_command, version
from gaitnode.cli.output import say

app = new_app("Enrol people, measure accuracy, train models and manage gaitnode cameras.")
app.command()(demo.demo)
app.command()(gallery.enroll)
app.command("import")(household.import_clips)
app.add_typer(household.review, name="review")
app.command()(household.history)
app.command()(gallery.undo)
app.command()(hub.hub)
app.command()(inspect.inspect)
app.command()(evaluate.evaluate)
app.add_typer(gallery.app, name="gallery")
app.add_typer(fleet.app, name="fleet")
app.add_typer(train.app, name="train")


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"gaitlab {version()}")
        raise typer.Exit


@app.callback()
def _options(_: Annotated[bool, typer.Option("--version", callback=_show_version, help=VERSION_HELP)] = False) -> None:
    """Typer takes the options that come before a command from here."""


def main() -> None:
    run_command(app)
