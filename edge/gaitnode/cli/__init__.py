"""The `gaitnode` command. Each command imports what it needs, so that `--help` is quick.

It uses argparse, unlike `gaitlab`: Typer would add half again to a node's start-up, and 15 MB for as long as it runs.
"""

from argparse import Action, ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from gaitnode.cli.command import FPS_HELP, MASKS_HELP, SURPLUS, VERSION_HELP, discreet, run_command, version
from gaitnode.cli.output import say, say_json
from gaitnode.errors import GaitError

if TYPE_CHECKING:
    from gaitnode.config import Config
    from gaitnode.ended import EndedTrack
    from gaitnode.gallery.matcher import Matcher


def identify(options: Namespace) -> None:
    """Say who walks through each clip."""
    from gaitnode.gallery.file import load
    from gaitnode.gallery.matcher import Matcher
    from gaitnode.video.clocks import check_fps

    matcher = Matcher(load(options.gallery), cue=options.cue, false_name_rate=options.false_name_rate)
    check_fps(options.fps)
    if not matcher.people:
        say("the gallery is empty, so nobody can be named", err=True)
    failures = []
    for clip in options.inputs:
        try:
            _show_walks(clip, matcher, options)
        except GaitError as error:  # it fails the command, but not the clips after it
            failures.append(str(error))
    if failures:
        raise GaitError("\nerror: ".join(failures))


def run(options: Namespace) -> None:
    """Watch a camera, and publish who walks by."""
    config = _config(options)

    from gaitnode.node import daemon

    daemon.run(config, say_json)


def check(options: Namespace) -> None:
    """Try the config, broker, gallery and camera, then watch someone walk by and say what to change."""
    from gaitnode.node.check import findings
    from gaitnode.node.service import masked

    config, found = _config(options), []
    for finding in findings(config):
        say(masked(str(finding), config.secrets))
        found.append(finding)
    if failed := [finding.topic for finding in found if finding.level == "fail"]:
        raise GaitError(f"this will not work yet: see {', '.join(failed)} above")
    flawless = all(finding.level == "ok" for finding in found)
    say("This will work." if flawless else "This will work, and better if you follow the advice above.")


def _show_walks(clip: str, matcher: "Matcher", options: Namespace) -> None:
    from gaitnode.clips import walks_in
    from gaitnode.recognizer import Recognizer

    camera, event = options.camera, None
    recognizer = Recognizer(matcher, node=camera or "local", source=clip, camera=camera, masks=options.masks)
    travel: dict[str, float] = {}  # of the farthest track that was dismissed for each reason

    def note(ended: "EndedTrack") -> None:
        if reason := ended.refusal:
            travel[reason] = max(ended.track.travel, travel.get(reason, 0))

    recognizer.subscribers.append(note)
    for event in walks_in(Path(clip), recognizer, options.fps):
        recognizer.subscribers.clear()  # the reasons are not needed now, and finding them takes time
        if options.json:
            say_json(event)
        else:
            say(f"{clip} {event.start:.1f}-{event.end:.1f} s: {event.summary()}")
    if not event:
        say(f"{clip}: {_why_no_walk(travel, masks=options.masks)}", err=True)


def _why_no_walk(travel: dict[str, float], *, masks: bool) -> str:
    """What went farthest was most likely the walker."""
    from gaitnode.clips import MASKS_HINT
    from gaitnode.refusal import REMEDIES

    reason = max(travel, key=travel.__getitem__, default=None)
    why = f"no walk to judge: {reason}" if reason else "nobody walks through this clip"
    return f"{why}{f'; {MASKS_HINT}' * masks}. {REMEDIES.get(reason or '', '')}".strip()


def _config(options: Namespace) -> "Config":
    from gaitnode.config import load_config

    return load_config(
        options.config,
        source=options.source,
        broker=options.broker,
        node_id=options.id,
        state_dir=options.state_dir,
        gallery=options.gallery,
    )


def _clip_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="Videos, or folders of frames.")
    add("--gallery", type=Path, required=True, help="The file that `gaitlab enroll` made.")
    add("--camera", metavar="ID", help="The camera that filmed the clips: the id of its node.")
    add("--json", action="store_true", help="Print each event as a line of JSON.")
    add("--masks", action="store_true", help=MASKS_HELP)
    add("--fps", type=float, help=FPS_HELP)
    add("--cue", help="Match by one cue alone: eigengait, parts, covariance or embedding.")
    add("--false-name-rate", type=float, default=0.01, metavar="SHARE", help="Of strangers' walks. Default: 0.01.")


def _node_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, help="The node's settings. Flags override them.")
    add("--source", help="An rtsp:// or http:// URL, /dev/video0, picamera, or a file to play once.")
    add("--broker", help="mqtt://host:port or mqtts://host:port. Without: print events.")
    add("--id", help="The node's name in topics. Default: the host name.")
    add("--state-dir", type=Path, help="Where to keep pushed galleries and unsent events.")
    add("--gallery", type=Path, help="The gallery to use until one is pushed.")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(discreet(message))


class _ShowVersion(Action):
    """argparse's own would look the version up at every start."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        say(f"gaitnode {version()}")
        parser.exit()


def main() -> None:
    parser = _Parser(prog="gaitnode", description="Recognise enrolled people by how they walk.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help=VERSION_HELP)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command, add_options in ((identify, _clip_options), (run, _node_options), (check, _node_options)):
        own = commands.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
        own.set_defaults(command=command)
        add_options(own)
    options, surplus = parser.parse_known_args()
    if surplus:  # argparse would repeat them all
        parser.error(f"unexpected argument {surplus[0].partition('=')[0]}" if surplus[0].startswith("--") else SURPLUS)
    run_command(lambda: options.command(options))
