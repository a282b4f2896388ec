"""The dated record of a `forget`: which nodes have confirmed it. It names nobody."""

import contextlib
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from gaitlab.fleet.site import Site
from gaitnode.storage import write_atomically

OUT_OF_REACH = (
    "Home Assistant's history and backups, and whatever else recorded walk events",
    "their clips, and other copies of the gallery or the site, such as backups or a file put on a node by hand",
    "a network that was fine-tuned on them: train it again without them",
    "nodes that were removed or never come back, and the broker's backups",
)
_FOLDER = "erasures"


class ErasureReport(msgspec.Struct):
    time: datetime
    person: str  # their mark, which only this site can match with a name
    sequence: int  # a node that has taken this push, or a later one, has forgotten them
    walks_erased: int  # from the hub's history
    files_erased: int
    files_failed: int
    unconfirmed: list[str]
    confirmed: dict[str, datetime] = {}  # by node, when the site heard of it
    out_of_reach: tuple[str, ...] = OUT_OF_REACH


def start_report(site: Site, name: str, walks: int, files: int, failures: int) -> Path:
    """Call it with the site locked, just after the erasure."""
    records, now = site.records, datetime.now(UTC).replace(microsecond=0)
    nodes = sorted(node for group in records.pushed for node in site.members(group))
    report = ErasureReport(now, site.mark(name), records.erased, walks, files, failures, nodes)
    path = site.folder / _FOLDER / f"{now:%Y-%m-%d}-{report.sequence}.json"
    path.parent.mkdir(0o700, exist_ok=True)
    _save(path, report)
    return path


def reports(site: Site) -> dict[Path, ErasureReport]:
    """Oldest first, less any that is damaged."""
    found = {}
    for path in sorted((site.folder / _FOLDER).glob("*.json")):
        with contextlib.suppress(ValueError):
            found[path] = msgspec.json.decode(path.read_bytes(), type=ErasureReport)
    return found


def note_confirmed(site: Site, sequences: Mapping[str, int]) -> None:
    """`sequences` are by node, each from a receipt that it signed."""
    now = datetime.now(UTC).replace(microsecond=0)
    if not any(sequences.keys() & report.unconfirmed for report in reports(site).values()):
        return
    with site.locked():
        for path, report in reports(site).items():
            if done := [node for node in report.unconfirmed if sequences.get(node, 0) >= report.sequence]:
                report.confirmed |= dict.fromkeys(done, now)
                report.unconfirmed = [node for node in report.unconfirmed if node not in done]
                _save(path, report)


def _save(path: Path, report: ErasureReport) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(report)), b"\n")
