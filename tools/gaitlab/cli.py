"""The `gaitlab` command. Each command imports what it needs, so that `--help` is quick."""

from gaitlab import gallery_cli
from gaitlab.evaluation import cli as evaluation_cli
from gaitlab.fleet import cli as fleet_cli
from gaitlab.inspection import cli as inspection_cli
from gaitlab.options import new_app
from gaitlab.training import cli as training_cli
from gaitnode.command import run_command

app = new_app("Enrol people, measure accuracy, train models and manage gaitnode cameras.")


@app.command()
def demo() -> None:
    """Watch a real node name synthetic walkers over MQTT. Needs no camera, download or broker."""
    from gaitlab.demo.show import run_demo

    run_demo()


app.command()(gallery_cli.enroll)
app.command()(inspection_cli.inspect)
app.command()(evaluation_cli.evaluate)
app.add_typer(gallery_cli.app, name="gallery")
app.add_typer(fleet_cli.app, name="fleet")
app.add_typer(training_cli.app, name="train")


def main() -> None:
    run_command(app)
