"""The `gaitlab` command, a module for each group. Each command imports what it needs, so that `--help` is quick."""

from gaitlab.cli import demo, evaluate, fleet, gallery, inspect, train
from gaitlab.cli.options import new_app
from gaitnode.cli.command import run_command

app = new_app("Enrol people, measure accuracy, train models and manage gaitnode cameras.")
app.command()(demo.demo)
app.command()(gallery.enroll)
app.command()(inspect.inspect)
app.command()(evaluate.evaluate)
app.add_typer(gallery.app, name="gallery")
app.add_typer(fleet.app, name="fleet")
app.add_typer(train.app, name="train")


def main() -> None:
    run_command(app)
