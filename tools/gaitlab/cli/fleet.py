"""The `gaitlab fleet` commands. Each imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitlab.cli.options import Json, new_app
from gaitnode.cli.output import say, say_json
from gaitnode.errors import GaitError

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
Way = Literal["left", "right", "towards", "away", "none"]
TIMEOUT = 60.0


@app.command()
def init(
    broker: Annotated[str, typer.Option(help="As the nodes reach it: mqtt://user@host:port, or mqtts://.")],
    folder: SiteDir,
    ca_file: Annotated[Path | None, typer.Option(resolve_path=True, help="The broker's TLS authority.")] = None,
    cert_file: Annotated[Path | None, typer.Option(resolve_path=True, help="This workstation's certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(resolve_path=True, help="That certificate's key.")] = None,
    prefix: Annotated[str, typer.Option(help="The start of every topic.")] = "gait",
) -> None:
    """Make a site and its signing key. Give a login of your broker, or none to get the files for a new broker."""
    import msgspec

    from gaitlab.fleet import access
    from gaitlab.fleet.membership import found_site
    from gaitnode.mqtt.broker import Broker

    settings = Broker(broker, ca_file=ca_file, cert_file=cert_file, key_file=key_file, prefix=prefix)
    username, password = settings.login
    if username and not password:
        settings = msgspec.structs.replace(settings, password=_ask_for_password(username))
    site = found_site(folder, settings)
    say(f"Made the site in {folder}. Back it up: without it, every node needs a new config.")
    say(access.after_founding(site))


@app.command()
def add_node(
    node: NodeId,
    folder: SiteDir,
    output: Annotated[Path, typer.Option("--output", "-o", help="The config to write.")] = Path("node.toml"),
    group: Annotated[str, typer.Option(help="Nodes in one group share a gallery.")] = "default",
    login: Annotated[str, typer.Option(metavar="USER[:PASSWORD]", help="A login that the broker has for it.")] = "",
) -> None:
    """Make a node's key and config."""
    from gaitlab.fleet import access, membership
    from gaitlab.fleet.site import Site

    site = Site(folder)
    username, _, password = login.partition(":")
    own = (username, password or _ask_for_password(username)) if username else None
    membership.add_node(site, node, group, output, own)
    files = f"{output} and {membership.CA_FILE}" if site.broker.ca_file else output
    say(f"Wrote {files}. Set the camera's source in it, and move it to the node.")
    say(access.after_adding(site, node, own))


@app.command()
def remove_node(node: NodeId, folder: SiteDir, timeout: Timeout = TIMEOUT) -> None:
    """Shut out a node that was stolen or retired, and replace the gallery key that it held."""
    from gaitlab.cli.fleet_display import show_results
    from gaitlab.fleet import access, membership
    from gaitlab.fleet.recovery import catch_up_if_possible, connect
    from gaitlab.fleet.site import Site

    catch_up_if_possible(site := Site(folder))
    membership.remove_node(site, node)
    say(f"{node} is no longer trusted. Whoever holds it can still read the galleries on its disk.")
    say(access.after_removing(site))
    say("Now for its group's key. If the broker cannot be reached, run the command again.")
    with connect(site) as connection:
        show_results(membership.rotate_out(connection, node).results(timeout), ("confirmed", "superseded"))


@app.command()
def push(
    folder: SiteDir,
    gallery: Annotated[Path | None, typer.Argument(help="The gallery file. Default: what the site holds.")] = None,
    group: Annotated[list[str] | None, typer.Option(help="Only this group. Default: all nodes.")] = None,
    readmit: Annotated[list[str] | None, typer.Option(help="A forgotten person who has agreed anew.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the learnt walks that the file lacks.")] = False,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Send a gallery to the nodes, and wait for each to confirm it."""
    from gaitlab.cli.fleet_display import show_rollout
    from gaitlab.fleet import rollout
    from gaitlab.fleet.recovery import connect
    from gaitlab.fleet.site import Site

    if not gallery and (readmit or replace):
        raise GaitError("--readmit and --replace need a gallery file")
    with connect(Site(folder)) as connection:
        if gallery:
            show_rollout(rollout.push(connection, gallery, group or (), readmit or (), replace), timeout)
        else:
            show_rollout(rollout.push_again(connection, group or ()), timeout)


@app.command()
def learn(
    name: Name,
    node: Annotated[str, typer.Option(help="The node whose camera they will walk past.")],
    folder: SiteDir,
    gallery: Annotated[Path | None, typer.Option(help="The file to add to. Default: the one last pushed.")] = None,
    walks: Annotated[int, typer.Option(min=1, help="How many walks to collect.")] = 4,
    seconds: Annotated[float, typer.Option(min=1, max=600, help="How long to wait for them.")] = 180,
    sure: Annotated[bool, typer.Option("--sure", help="You can see that it is them, say in a new coat.")] = False,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Enrol a person from an installed camera, and push the gallery."""
    from gaitlab.cli.fleet_display import show_rollout
    from gaitlab.fleet import learning
    from gaitlab.fleet.recovery import connect
    from gaitlab.fleet.site import Site
    from gaitnode.gallery.gallery import clean_name

    name = clean_name(name)
    with connect(Site(folder)) as connection:
        learnt = learning.learn(connection, name, node, gallery, walks=walks, seconds=seconds, sure=sure, progress=say)
        say(f"Added {len(learnt.walks)} of {name}'s walks to {learnt.file}.")
        show_rollout(learnt.rollout, timeout)


@app.command()
def forget(
    name: Name,
    folder: SiteDir,
    gallery: Annotated[list[Path] | None, typer.Option(help="A file to edit, besides those last pushed.")] = None,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Erase a person from the gallery, the hub, the broker, Home Assistant and every node."""
    from gaitlab.cli.fleet_display import show_results
    from gaitlab.fleet import erasure
    from gaitlab.fleet.erasure_report import OUT_OF_REACH
    from gaitlab.fleet.recovery import catch_up_if_possible, connect
    from gaitlab.fleet.site import Site
    from gaitnode.gallery.gallery import clean_name

    site, name = Site(folder), clean_name(name)
    catch_up_if_possible(site)
    erased = erasure.forget_here(site, name, gallery or ())
    for path in erased.files:
        say(f"Removed {name} from {path}.")
    if erased.walks:
        say(f"Removed {erased.walks} of their walks from the hub's history.")
    for failure in erased.failures:
        say(failure, err=True)
    say("\n  - ".join(["This command cannot reach:", *OUT_OF_REACH]))
    say(f"The report of which nodes have confirmed is {erased.report}.")
    if site.records.broker:
        say("Now for the broker and the nodes. If this fails, run the command again.")
        with connect(site) as connection:
            results = erasure.forget_everywhere(connection, name).results(timeout)
            show_results(results, ("confirmed", "superseded"), f"have not forgotten {name}, or have yet to confirm")
    if erased.failures:
        raise GaitError(f"a file may still hold {name}; mend or delete it, and run the command again")


@app.command()
def silhouettes(
    folder: SiteDir,
    answer: Annotated[Literal["on", "off"] | None, typer.Argument(help="Default: say which it is.")] = None,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Agree that nodes send each walk's silhouettes to the hub, or withdraw that."""
    from gaitlab.cli.fleet_display import show_results, show_terms
    from gaitlab.fleet import consent
    from gaitlab.fleet.recovery import catch_up_if_possible, connect
    from gaitlab.fleet.site import Site

    site = Site(folder)
    if answer:
        catch_up_if_possible(site)
        consent.set_terms(site, agreed=answer == "on")
    show_terms(site.records.terms)
    if answer and site.records.nodes:
        say("Now for the nodes. If the broker cannot be reached, run the command again, or start the hub.")
        with connect(site) as connection:
            show_results(consent.publish_terms(connection, timeout), ("confirmed", "needs upgrading"))


@app.command()
def retention(
    folder: SiteDir,
    silhouette_days: Annotated[float | None, typer.Option(help="For the walks that are not enrolled.")] = None,
    history_days: Annotated[float | None, typer.Option(help="For who walked where, and when.")] = None,
) -> None:
    """Show or set how long the site keeps walks. The hub applies a change, and passes it on to the nodes."""
    from gaitlab.database import Database
    from gaitlab.fleet.consent import set_terms
    from gaitlab.fleet.site import Site

    site, given = Site(folder), {"silhouette_days": silhouette_days, "history_days": history_days}
    kept = Database(folder).configure(**{key: days for key, days in given.items() if days is not None})
    set_terms(site)
    say(f"Silhouettes are kept for {kept.silhouette_days:g} days, and the history for {kept.history_days:g}.")


@app.command()
def camera(
    folder: SiteDir,
    camera: Annotated[str | None, typer.Argument(metavar="[ID]", help="Default: show every camera.")] = None,
    room: Annotated[str | None, typer.Option(help="Where it looks. Until set, the camera's id.")] = None,
    arriving: Annotated[Way | None, typer.Option(help="The direction of someone who comes home.")] = None,
    leaving: Annotated[Way | None, typer.Option(help="The direction of someone who goes out.")] = None,
) -> None:
    """Say which room a camera is in, and what its directions mean."""
    from gaitlab.cli.fleet_display import show_places
    from gaitlab.fleet.membership import set_place
    from gaitlab.fleet.site import Site

    site, given = Site(folder), {"room": room, "arriving": arriving, "leaving": leaving}
    changes = {key: value for key, value in given.items() if value is not None}
    if changes and not camera:
        raise GaitError("name the camera, as in `gaitlab fleet camera hall --room Hall`")
    if camera:
        set_place(site, camera, **{key: None if key != "room" and v == "none" else v for key, v in changes.items()})
    show_places({name: site.place(name) for name in ([camera] if camera else sorted(site.records.nodes))})


@app.command()
def recover(folder: SiteDir) -> None:
    """Go on with a restored site that cannot catch up with its nodes by itself."""
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.recovery import catch_up
    from gaitlab.fleet.site import Site

    with Connection(Site(folder)) as connection:
        recovery = catch_up(connection, accept_loss=True)
    for line in (*recovery.found, *(f"could not find out {what}" for what in recovery.lost)):
        say(line)
    if recovery.lost:
        say("Repeat each `remove-node` and `forget` since the backup, then push your newest gallery file.")
    else:
        say("The site is up to date.")


@app.command()
def status(folder: SiteDir, json: Json = False) -> None:
    """Show how each node is doing."""
    from gaitlab.cli.fleet_display import show_status
    from gaitlab.fleet import overview
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.recovery import require_current
    from gaitlab.fleet.site import Site

    with Connection(Site(folder)) as connection:
        try:
            require_current(connection)
        finally:  # what the nodes are doing helps to mend that
            (say_json if json else show_status)(overview.status(connection))


@app.command()
def watch(folder: SiteDir, json: Json = False) -> None:
    """Show walks as they happen, until interrupted."""
    from gaitlab.cli.fleet_display import show_walk
    from gaitlab.fleet import overview
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.site import Site

    with Connection(Site(folder)) as connection:
        walks = overview.walks(connection)
        say(f"Watching {connection.broker.address}; Ctrl-C stops.", err=True)
        for event in walks:
            (say_json if json else show_walk)(event)


def last_site_change(folder: Path) -> float | None:
    """For `gaitlab undo`: when the change was made that `undo_on_site` would take back."""
    from gaitlab.fleet.galleries import last_change

    return last_change(folder)


def undo_on_site(folder: Path, timeout: float = TIMEOUT) -> None:
    """For `gaitlab undo`: takes back the site's last change, on the nodes too if the broker is there."""
    from contextlib import ExitStack

    from gaitlab.cli.fleet_display import show_results, show_updates
    from gaitlab.fleet import galleries, rollout
    from gaitlab.fleet.connection import Connection
    from gaitlab.fleet.recovery import require_current
    from gaitlab.fleet.site import Site

    site = Site(folder)
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(Connection(site))
        except GaitError as error:
            show_updates(galleries.undo(site))
            say(f"The nodes get this with the next `gaitlab fleet push`, since {error}", err=True)
            return
        require_current(connection)
        show_updates(updates := galleries.undo(site))
        show_results(rollout.push_again(connection, list(updates)).results(timeout))


def _ask_for_password(username: str) -> str:
    return str(typer.prompt(f"The broker's password for {username}", "", hide_input=True, show_default=False))
