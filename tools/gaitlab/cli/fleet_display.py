"""The fleet's state in words and tables."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

import rich
from rich.table import Table
from rich.text import Text

from gaitlab.enrolment.changes import count_of_walks
from gaitlab.fleet.galleries import Update
from gaitlab.fleet.overview import NodeStatus
from gaitlab.fleet.rollout import Result, Rollout
from gaitlab.fleet.site import Place
from gaitnode.cli.output import say
from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent
from gaitnode.fleet.messages import Terms
from gaitnode.text import printable


def show_rollout(rollout: Rollout, timeout: float) -> None:
    show_updates(rollout.updates)
    show_results(rollout.results(timeout))


def show_updates(updates: Mapping[str, Update]) -> None:
    """Once, where it is the same for every group."""
    told = {group: _lines_of(update) for group, update in updates.items()}
    alike = len({*map(tuple, told.values())}) == 1
    for group, lines in list(told.items())[: 1 if alike else None]:
        for line in lines:
            say(line if alike else f"group {group}: {line}")


def show_results(
    results: Iterable[Result], good: Collection[str] = ("confirmed",), failing: str = "have yet to confirm"
) -> None:
    """Raises GaitError, once all are shown, if any node's result is not `good`."""
    count, wanting = 0, []
    for result in results:
        say(f"{result.node}: {result.state}" + (f" ({result.detail})" if result.detail else ""))
        count += 1
        wanting += [] if result.state in good else [result.node]
    if wanting:
        raise GaitError(f"{len(wanting)} of {count} nodes {failing}: {', '.join(wanting)}")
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
        table.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in cells))
    rich.print(table)
    for node in nodes:
        for problem in node.problems:
            say(f"{node.node}: {problem}")


def show_terms(terms: Terms) -> None:
    if terms.agreed:
        say(
            "Silhouettes are on: nodes send the outline of every walker, visitors too, sealed for this site."
            f" Those that are not enrolled are kept for {terms.silhouette_days:g} days. No picture leaves a node."
        )
    else:
        say("Silhouettes are off: nodes send only walk events, so the hub neither learns nor knows who is home.")


def show_places(places: Mapping[str, Place]) -> None:
    for camera, place in places.items():
        ways = {"arriving": place.arriving, "leaving": place.leaving}
        say(", ".join([f"{camera}: room {place.room}", *(f"{way} means {what}" for what, way in ways.items() if way)]))


def show_walk(event: WalkEvent) -> None:
    say(f"{_local(event.time, '%H:%M:%S')}  {event.node}  {event.summary()}{', while learning' * event.learning}")


def _local(time: datetime, pattern: str) -> str:
    try:
        return time.astimezone().strftime(pattern)
    except (ValueError, OverflowError):  # the broker can bring any date, such as the first day of the year 1
        return "?"


def _lines_of(update: Update) -> list[str]:
    kept = sorted(Counter(walk.person for walk in update.kept).items())
    return [
        *(update.change.lines() or ["nobody was added or removed"]),
        *(f"kept for {name}: {count_of_walks(n)} learnt here and not in the file" for name, n in kept),
        *(["`gaitlab fleet push --replace` would drop what was kept"] if kept else []),
        *(f"left out {name}, who was forgotten; --readmit lets a person back in" for name in update.left_out),
    ]
