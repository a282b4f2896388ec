"""The `gaitnode` command. Each command imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from gaitnode.command import Cue, FalseNameRate, Fps, Json, Masks, new_app, run_app

app = new_app("Recognise enrolled people by how they walk.")


@app.command()
def identify(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Videos, or folders of frames.")],
    gallery: Annotated[Path, typer.Option(help="The file that `gaitlab enroll` made.")],
    json: Json = False,
    masks: Masks = False,
    cue: Cue = None,
    fps: Fps = None,
    false_name_rate: FalseNameRate = 0.01,
) -> None:
    """Say who walks through each clip."""
    from gaitnode.gallery.file import load
    from gaitnode.gallery.matcher import Matcher
    from gaitnode.identify import print_walks

    matcher = Matcher(load(gallery), cue=cue, false_name_rate=false_name_rate)
    print_walks(matcher, inputs, masks=masks, fps=fps, json=json)


@app.callback()
def _several_commands() -> None:
    pass


def main() -> None:
    run_app(app)
