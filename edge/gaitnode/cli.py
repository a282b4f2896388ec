"""The `gaitnode` command. Each command imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from gaitnode.command import Cue, FalseNameRate, Fps, Json, Masks, new_app, run_app

app = new_app("Recognise enrolled people by how they walk.")

ConfigFile = Annotated[Path | None, typer.Option("--config", help="The node's settings. Flags override them.")]
Source = Annotated[
    str | None, typer.Option(help="An rtsp:// or http:// URL, /dev/video0, picamera, or a file to play once.")
]
BrokerUrl = Annotated[str | None, typer.Option(help="mqtt://host:port or mqtts://host:port. Without: print events.")]
NodeId = Annotated[str | None, typer.Option("--id", help="The node's name in topics. Default: the host name.")]
StateDir = Annotated[Path | None, typer.Option(help="Where to keep pushed galleries and unsent events.")]
LocalGallery = Annotated[Path | None, typer.Option(help="The gallery to use until one is pushed.")]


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


@app.command()
def run(
    config: ConfigFile = None,
    source: Source = None,
    broker: BrokerUrl = None,
    node_id: NodeId = None,
    state_dir: StateDir = None,
    gallery: LocalGallery = None,
) -> None:
    """Watch a camera, and publish who walks by."""
    from gaitnode.config import load_config

    settings = load_config(config, source=source, broker=broker, node_id=node_id, state_dir=state_dir, gallery=gallery)

    from gaitnode import daemon

    daemon.run(settings)


@app.command()
def check(
    config: ConfigFile = None,
    source: Source = None,
    broker: BrokerUrl = None,
    node_id: NodeId = None,
    state_dir: StateDir = None,
    gallery: LocalGallery = None,
) -> None:
    """Try the config, broker, gallery and camera, then watch someone walk by and say what to change."""
    from gaitnode.check import report
    from gaitnode.config import load_config

    report.check(
        load_config(config, source=source, broker=broker, node_id=node_id, state_dir=state_dir, gallery=gallery)
    )


def main() -> None:
    run_app(app)
