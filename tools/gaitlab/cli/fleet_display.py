"""The fleet's state in words and tables."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

import rich
from rich.table import Table
from rich.text import Text

from gaitlab.fleet.overview import NodeStatus
from gaitlab.fleet.rollout import Result
from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent


def say(line: str) -> None:
    print(_plain(line), flush=True)


def show_results(results: Iterable[Result], good: Collection[str] = ("confirmed",)) -> None:
    """Raises GaitError, once all are shown, if any node's result is not `good`."""
    count, wanting = 0, []
    for result in results:
        say(f"{result.node}: {result.state}" + (f" ({result.detail})" if result.detail else ""))
        count += 1
        wanting += [] if result.state in good else [result.node]
    if wanting:
        raise GaitError(f"{len(wanting)} of {count} nodes have yet to confirm: {', '.join(wanting)}")
    if not count:
        say("No node had to confirm this.")


def show_status(nodes: Sequence[NodeStatus]) -> None:
    table = Table("node", "group", "online", "camera", "fps", "gallery", "last walk", "unclear because", box=None)
    for column in table.columns:
        column.overflow = "fold"
    for node in nodes:
        last_walk = node.last_walk and _local(node.last_walk, "%d %b %H:%M")
        live = ("yes", node.camera, node.fps) if node.online else ("no", None, None)
        cells = (node.node, node.group, *live, node.gallery, last_walk, node.unclear_reason)
        table.add_row(*(Text("-" if cell is None else _plain(str(cell))) for cell in cells))
    rich.print(table)
    for node in nodes:
        for problem in node.problems:
            say(f"{node.node}: {problem}")


def show_walk(event: WalkEvent) -> None:
    say(f"{_local(event.time, '%H:%M:%S')}  {event.node}  {event.summary()}")


def _local(time: datetime, pattern: str) -> str:
    try:
        return time.astimezone().strftime(pattern)
    except (ValueError, OverflowError):  # the broker can bring any date, such as the first day of the year 1
        return "?"


def _plain(text: str) -> str:
    """Text from the broker must not steer the terminal."""
    return "".join("?" if character < " " or "\x7f" <= character <= "\x9f" else character for character in text)
