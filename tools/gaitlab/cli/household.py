"""`gaitlab import`, `review` and `history`. Each imports what it needs, so that `--help` is quick."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitlab.cli.fleet import Name, SiteDir
from gaitlab.cli.options import Fps, Json, Masks, new_app
from gaitnode.cli.output import say, say_json
from gaitnode.errors import GaitError

if TYPE_CHECKING:
    from gaitlab.hub.answers import Question
    from gaitlab.hub.history import Entry
    from gaitlab.hub.hub import Hub, Outcome

review = new_app("List the walkers whom the hub cannot name, and say who they are.")

Target = Annotated[str, typer.Argument(metavar="GROUP", help="A group's id, or one walk's from `gaitlab history`.")]
TIME_HELP = "such as 2026-05-01 or 2026-05-01T08:30; local time unless it says otherwise"
LATEST = 100  # walks in the history's table
SHORT_ID = 12


def import_clips(
    clips: Annotated[list[str], typer.Argument(metavar="CLIP...", help="Videos, or folders of videos or of frames.")],
    camera: Annotated[str, typer.Option(metavar="ID", help="The camera that filmed them.")],
    folder: SiteDir,
    at: Annotated[str | None, typer.Option(metavar="TIME", help=f"When the first began, {TIME_HELP}.")] = None,
    group: Annotated[str | None, typer.Option(help="The group of nodes to teach. Default: the camera's.")] = None,
    masks: Masks = False,
    fps: Fps = None,
    json: Json = False,
) -> None:
    """Play recordings into the site, which keeps their walks and learns from them."""
    from gaitlab.enrolment.enrol import Reading
    from gaitlab.fleet.galleries import known_groups
    from gaitlab.fleet.site import Site
    from gaitlab.hub.hub import Hub
    from gaitlab.hub.recordings import Player, clips_in
    from gaitlab.parallel import with_progress
    from gaitnode.video.clocks import check_fps

    check_fps(fps)
    reading, start, clips = Reading(masks, fps, camera), _time(at, "--at"), clips_in(clips)
    hub = Hub(Site.open(folder))
    known_groups(hub.site, [group] if group else [])
    player, failures, count = Player(hub, reading, start, group), [], 0
    for clip in with_progress(clips, "Playing clips", len(clips)):
        try:
            for event in player.play(clip):
                count += 1
                if json:
                    say_json(event)
                else:
                    say(f"{_local(event.time)}  {event.source}  {event.summary()}")
        except GaitError as error:  # it fails the command, but not the clips after it
            failures.append(str(error))
    try:
        hub.upkeep(hurry=True)
    except GaitError as error:
        failures.append(str(error))
    if failures:
        raise GaitError("\nerror: ".join(dict.fromkeys(failures)))
    waiting = len(hub.questions())
    say(
        f"Walks: {count}. Groups that wait for an answer: {waiting}" + "; see `gaitlab review`" * bool(waiting) + ".",
        err=True,
    )


@review.callback(invoke_without_command=True, no_args_is_help=False)
def list_groups(
    context: typer.Context,
    folder: SiteDir,
    everything: Annotated[bool, typer.Option("--all", help="Also those that you skipped or answered.")] = False,
    json: Json = False,
) -> None:
    """List the walkers whom the hub cannot name, and say who they are."""
    if context.invoked_subcommand:
        if site_is_named(context):  # it would be ignored, and the answer would go to another site
            raise GaitError(f"put --site after `{context.invoked_subcommand}`")
        return
    hub = _hub(folder)
    _keep_up(hub)
    questions = hub.questions(everything=everything)
    if json:
        say_json(questions)
    elif not questions:
        say("No walk waits for an answer.")
    else:
        _table(("group", "walks", "first", "last", "cameras", "who"), map(_question_row, questions))
        say("Answer with `gaitlab review name GROUP NAME` or `gaitlab review stranger GROUP`.", err=True)


@review.command()
def show(group: Annotated[str, typer.Argument(help="A group's id.")], folder: SiteDir) -> None:
    """List a group's walks, with where to find each in your recordings."""
    _show_walks(_hub(folder).walks_of(group))


@review.command()
def name(target: Target, name: Name, folder: SiteDir) -> None:
    """Say whose walks these are. Someone new is enrolled, so they must have agreed."""
    _report(_hub(folder).name(target, name))


@review.command()
def stranger(target: Target, folder: SiteDir) -> None:
    """Say that this is nobody we know. They get no name, and are not asked about while they keep coming."""
    _report(_hub(folder).dismiss(target))


@review.command()
def skip(target: Target, folder: SiteDir) -> None:
    """Leave a group out of the list until that walker comes again."""
    _report(_hub(folder).skip(target))


@review.command()
def take_out(walk: Annotated[str, typer.Argument(help="Its id, from `review show`.")], folder: SiteDir) -> None:
    """Make one walk a group of its own."""
    _report(_hub(folder).take_out(walk))


def history(
    folder: SiteDir,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=f"From this time, {TIME_HELP}.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")] = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's walks.")] = None,
    camera: Annotated[str | None, typer.Option(metavar="ID", help="Only this camera's.")] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    json: Json = False,
) -> None:
    """Show who walked by, as your answers have corrected it."""
    from functools import partial

    from gaitlab.hub.history import csv_lines, entries
    from gaitnode.gallery.gallery import clean_name
    from gaitnode.mqtt.topics import checked_id

    if csv and json:
        raise GaitError("give --csv or --json, not both")
    if camera is not None:
        checked_id(camera, "a camera's id")
    low, high, person = _time(since, "--since"), _time(until, "--until"), person and clean_name(person)
    _keep_up(hub := _hub(folder))
    walks = partial(entries, hub.database, since=low, until=high, person=person, camera=camera)
    if json:
        for walk in walks():
            say_json(walk)
    elif csv:
        for line in csv_lines(walks()):
            say(line)
    elif latest := list(walks(newest_first=True, limit=LATEST + 1)):
        _show_walks(latest[:LATEST][::-1])
        if len(latest) > LATEST:
            say(f"These are the latest {LATEST}; --until shows earlier ones, and --csv all.", err=True)
    else:
        say("No such walk is in the history.")


def site_is_named(context: typer.Context) -> bool:
    return getattr(context.get_parameter_source("folder"), "name", None) == "COMMANDLINE"


def last_answer(folder: Path) -> float | None:
    """For `gaitlab undo`: when the answer was given that `undo_answer` would take back."""
    from gaitlab.database import FILE

    return _hub(folder).last_answer() if (folder / FILE).exists() else None


def undo_answer(folder: Path) -> None:
    _report(_hub(folder).undo())


def _hub(folder: Path) -> "Hub":
    from gaitlab.fleet.site import Site
    from gaitlab.hub.hub import Hub

    if not Site.exists(folder):
        raise GaitError(f"there is no site in {folder}; `gaitlab import` or `gaitlab hub` makes one")
    return Hub(Site(folder))


def _keep_up(hub: "Hub") -> None:
    """Walks must expire where no hub runs, but a full disk must not keep the owner from reading."""
    try:
        hub.upkeep()
    except (GaitError, OSError) as error:
        say(f"warning: {error}", err=True)


def _report(outcome: "Outcome") -> None:
    for line in (outcome.summary, *outcome.change.lines()):
        say(line)
    if outcome.for_nodes:
        say("The nodes get this from `gaitlab hub`, or with the next `gaitlab fleet push`.", err=True)


def _time(text: str | None, option: str) -> datetime | None:
    try:
        time = None if text is None else datetime.fromisoformat(text).astimezone()
        if time and not 1970 <= time.year < 9000:
            raise ValueError
    except (ValueError, OverflowError, OSError) as error:
        raise GaitError(f"{option} takes a time since 1970, {TIME_HELP}; not {text!r}") from error
    return time


def _local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _question_row(group: "Question") -> tuple[str, ...]:
    who = f"probably {group.guess} ({min(group.probability or 0, 0.99):.0%})" if group.guess else "?"
    told = {"skipped": f"{who} (skipped)", "dismissed": "nobody we know", "returned": "nobody we know"}
    first, last = (f"{time.astimezone():%d %b %H:%M}" for time in (group.first, group.last))
    return (
        group.id,
        str(len(group.walks)),
        first,
        last,
        ", ".join(group.cameras),
        group.person or told.get(group.state, who),
    )


def _show_walks(walks: Iterable["Entry"]) -> None:
    rows = ((w.id[:SHORT_ID], _local(w.time), w.camera, w.summary(), f"{w.source} at {w.start:.0f} s") for w in walks)
    _table(("walk", "time", "camera", "who", "source"), rows)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Never wrapped, since ids are copied from it."""
    lines = [heading, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())
