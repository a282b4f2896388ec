"""The `gaitlab fleet` commands. Each imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from gaitlab.cli.options import Json, new_app

app = new_app("Run many nodes from this workstation, over MQTT.")

SiteDir = Annotated[
    Path,
    typer.Option(
        "--site",
        envvar="GAITLAB_SITE",
        default_factory=lambda: Path.home() / ".config/gaitlab/site",
        show_default="~/.config/gaitlab/site",
        help="The folder with the site's keys.",
    ),
]
NodeId = Annotated[str, typer.Argument(metavar="ID", help="The node's id.")]
Name = Annotated[str, typer.Argument(help="The person's name.")]
Timeout = Annotated[float, typer.Option(min=1, help="Seconds to wait for the nodes to confirm.")]
TIMEOUT = 60.0


@app.command()
def init(
    broker: Annotated[str, typer.Option(help="mqtt://host:port or mqtts://host:port, as the nodes reach it.")],
    folder: SiteDir,
    ca_file: Annotated[Path | None, typer.Option(resolve_path=True, help="The broker's TLS authority.")] = None,
    cert_file: Annotated[Path | None, typer.Option(resolve_path=True, help="This workstation's certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(resolve_path=True, help="That certificate's key.")] = None,
    prefix: Annotated[str, typer.Option(help="The start of every topic.")] = "gait",
) -> None:
    """Make a site: its signing key, and the broker's passwords and access list."""
    from gaitlab.fleet.membership import LOGIN_FILE, found_site
    from gaitnode.mqtt.broker import Broker

    found_site(folder, Broker(broker, ca_file=ca_file, cert_file=cert_file, key_file=key_file, prefix=prefix))
    print(f"Made the site in {folder}. Back it up: without it, every node needs a new config.")
    print(f"Home Assistant's login to the broker is in {folder / LOGIN_FILE}.")
    _ask_to_reload(folder)


@app.command()
def add_node(
    node: NodeId,
    folder: SiteDir,
    output: Annotated[Path, typer.Option("--output", "-o", help="The config to write.")] = Path("node.toml"),
    group: Annotated[str, typer.Option(help="Nodes in one group share a gallery.")] = "default",
) -> None:
    """Make a node's key, password and config."""
    from gaitlab.fleet import membership
    from gaitlab.fleet.site import Site

    site = Site(folder)
    membership.add_node(site, node, group, output)
    files = f"{output} and {membership.CA_FILE}" if site.records.broker.ca_file else output
    print(f"Wrote {files}. Set the camera's source in it, and move it to the node.")
    _ask_to_reload(folder)


@app.command()
def remove_node(node: NodeId, folder: SiteDir, timeout: Timeout = TIMEOUT) -> None:
    """Shut out a node that was stolen or retired, and replace the gallery key that it held."""
    from gaitlab.cli.fleet_display import show_results
    from gaitlab.fleet import membership
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.site import Site

    site = Site(folder)
    membership.remove_node(site, node)
    print(f"{node} is no longer trusted. Whoever holds it can still read the galleries on its disk.")
    _ask_to_reload(folder)
    print("Now for its group's key. If the broker cannot be reached, run the command again.", flush=True)
    with Connection(site) as connection:
        show_results(membership.rotate_out(connection, node).results(timeout), good=("confirmed", "superseded"))


@app.command()
def push(
    gallery: Annotated[Path, typer.Argument(help="The gallery file. An older one rolls back.")],
    folder: SiteDir,
    group: Annotated[list[str] | None, typer.Option(help="Only this group. Default: all nodes.")] = None,
    readmit: Annotated[list[str] | None, typer.Option(help="A forgotten person who has agreed anew.")] = None,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Send a gallery to the nodes, and wait for each to confirm it."""
    from gaitlab.cli.fleet_display import show_results
    from gaitlab.fleet import rollout
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.site import Site

    with Connection(Site(folder)) as connection:
        show_results(rollout.push(connection, gallery, group or (), readmit or ()).results(timeout))


@app.command()
def learn(
    name: Name,
    node: Annotated[str, typer.Option(help="The node whose camera they will walk past.")],
    folder: SiteDir,
    gallery: Annotated[Path | None, typer.Option(help="The file to add to. Default: the one last pushed.")] = None,
    walks: Annotated[int, typer.Option(min=1, help="How many walks to collect.")] = 4,
    seconds: Annotated[float, typer.Option(min=1, max=600, help="How long to wait for them.")] = 180,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Enrol a person from an installed camera, and push the gallery."""
    from gaitlab.cli.fleet_display import say, show_results
    from gaitlab.fleet import learning
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.site import Site
    from gaitnode.gallery.gallery import clean_name

    with Connection(Site(folder)) as connection:
        rollout = learning.learn(connection, clean_name(name), node, gallery, walks=walks, seconds=seconds, tell=say)
        show_results(rollout.results(timeout))


@app.command()
def forget(
    name: Name,
    folder: SiteDir,
    gallery: Annotated[list[Path] | None, typer.Option(help="A file to edit, besides those last pushed.")] = None,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Erase a person from the gallery, the broker, Home Assistant and every node."""
    from gaitlab.cli.fleet_display import show_results
    from gaitlab.fleet import erasure
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.site import Site
    from gaitnode.gallery.gallery import clean_name

    site, name = Site(folder), clean_name(name)
    for path in erasure.forget_here(site, name, gallery or ()):
        print(f"Removed {name} from {path}.")
    print("This command cannot reach:", *erasure.OUT_OF_REACH, sep="\n  - ")
    print("Now for the broker and the nodes. If this fails, run the command again.", flush=True)
    with Connection(site) as connection:
        show_results(erasure.forget_everywhere(connection, name).results(timeout), good=("confirmed", "superseded"))


@app.command()
def status(folder: SiteDir, json: Json = False) -> None:
    """Show how each node is doing."""
    import msgspec

    from gaitlab.cli.fleet_display import show_status
    from gaitlab.fleet import overview
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.site import Site

    with Connection(Site(folder)) as connection:
        nodes = overview.status(connection)
    if json:
        print(msgspec.json.encode(nodes).decode())
    else:
        show_status(nodes)


@app.command()
def watch(folder: SiteDir, json: Json = False) -> None:
    """Show walks as they happen, until interrupted."""
    import msgspec

    from gaitlab.cli.fleet_display import show_walk
    from gaitlab.fleet import overview
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.site import Site

    with Connection(Site(folder)) as connection:
        walks = overview.walks(connection)
        typer.echo(f"Watching {connection.broker.address}; Ctrl-C stops.", err=True)
        for event in walks:
            if json:
                print(msgspec.json.encode(event).decode(), flush=True)
            else:
                show_walk(event)


def _ask_to_reload(folder: Path) -> None:
    print(f"Copy the two files in {folder / 'broker'} to the broker, and reload it.", flush=True)
