"""Reports as tables of text, for the terminal and the page alike."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import NamedTuple

from gaitlab.evaluation.casia import RankOne
from gaitlab.evaluation.open_set import VIEWS, Setting
from gaitlab.evaluation.replay import Alarms, Names
from gaitlab.evaluation.shares import Share
from gaitlab.evaluation.site import Person, SiteReport
from gaitlab.evaluation.standard import CasiaReport
from gaitlab.evaluation.weizmann import ActionRates
from gaitnode.gallery.verdict import ALL_CUES, FALSE_NAME_RATE

NAMES = ("Named", "Confused", "Strangers named")
ALARMS = ("Strangers", "Enrolled people")
INTERVALS = "Percent of walks, with 95% intervals over people."
ALARMS_NOTE = "Percent of their walks whose event says `stranger`."


class Cell(NamedTuple):
    text: str
    aside: str = ""


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]
    note: str


def site_tables(report: SiteReport) -> list[Table]:
    return [
        Table(
            "Each cue, and all together",
            ("Cue", "Rank-1", *NAMES, "Missed"),
            [(_way(way), _shares(f.rank_one, *_names(f.names), f.missed)) for way, f in report.cues.items()]
            + [(name, _shares(share, None, None, None, None)) for name, share in report.published.items()],
            f"{INTERVALS} Rank-1: the walker is the best candidate. Missed passes are not in the other columns.",
        ),
        Table(
            "Each person",
            ("Person", "Clips", "Walks", "Missed", "Named", "Taken for"),
            [(person.name, _person(person)) for person in report.people],
            "Taken for: in how many walks someone else came first, or their name was given.",
        ),
        Table("Alarms", ("Cue", *ALARMS), [(_way(ALL_CUES), _shares(*_alarms(report.alarms)))], ALARMS_NOTE),
    ]


def casia_tables(report: CasiaReport) -> list[Table]:
    settings, views = report.open_set.settings, ", ".join(f"{view:03}" for view in VIEWS)
    tables = [
        _ranks(f"Rank-1 from the side, {report.people} people", report.side_view, "Gallery nm-01 to nm-04, view 090."),
        _ranks("The parts cue, taken apart", report.parts, "The same protocol."),
        _ranks("Rank-1 across views", report.cross_view, "The mean over all pairs of different views."),
        Table(
            f"With strangers, at a false name rate of {FALSE_NAME_RATE:g}",
            ("Gallery", "View", *NAMES),
            [(str(s.people), [_view(s), *_shares(*_names(s.names))]) for s in settings],
            f"{INTERVALS} Views {views}; all clothes; early names included.",
        ),
        Table(
            "Alarms",
            ("Gallery", "View", *ALARMS),
            [(str(s.people), [_view(s), *_shares(*_alarms(s.alarms))]) for s in settings],
            ALARMS_NOTE,
        ),
        Table(
            "Confidence against the truth",
            ("Walks", "Count", "Mean confidence", "Best candidate right"),
            [
                (band.walks, [Cell(str(band.right.total)), Cell(f"{band.stated:.1f}"), *_shares(band.right)])
                for band in report.open_set.confidence
            ],
            "Percent, over the trials above. Half of them are strangers'.",
        ),
    ]
    return [table for table in tables if table.rows]


def weizmann_tables(report: Mapping[str, ActionRates]) -> list[Table]:
    rows = []
    for unit, rates in report.items():
        mistakes = ", ".join(f"{person}'s {action} as {label}" for person, action, label in rates.mistakes)
        rows.append((f"one {unit}", [Cell(f"{rates.segments:.1f}"), Cell(f"{rates.clips:.1f}"), Cell(mistakes)]))
    return [Table("Actions", ("Left out", "Segments", "Clips", "Wrong clips"), rows, "Percent right.")]


def _ranks(title: str, rates: Mapping[str, RankOne], note: str) -> Table:
    rows = [(_way(way), [Cell(f"{rate:.1f}") for rate in astuple(own)]) for way, own in rates.items()]
    return Table(title, ("Method", "Normal", "Bag", "Coat"), rows, f"Percent. {note}")


def _person(person: Person) -> list[Cell]:
    others = [f"{other} (first: {count})" for other, count in person.ranked_first.items() if other != person.name]
    others += [f"{other} (named: {count})" for other, count in person.misnamed.items()]
    others += [f"{other} (named as a stranger: {count})" for other, count in person.named_as_stranger.items()]
    named = f"{person.named} of {person.tested}" if person.tested else "-"
    return [Cell(str(value)) for value in (person.clips, person.walks, len(person.missed), named, ", ".join(others))]


def _way(name: str) -> str:
    return "all cues" if name == ALL_CUES else name


def _names(names: Names) -> tuple[Share | None, ...]:
    return names.named, names.confused, names.strangers


def _alarms(alarms: Alarms) -> tuple[Share | None, ...]:
    return alarms.strangers, alarms.enrolled


def _view(setting: Setting) -> Cell:
    return Cell("same" if setting.same_view else "other")


def _shares(*shares: Share | None) -> list[Cell]:
    """Decimals only where there are walks enough to give them meaning."""
    return [
        Cell(f"{s.percent:.{(places := int(s.total >= 200))}f}", f"({s.low:.{places}f}-{s.high:.{places}f})")
        if s
        else Cell("-")
        for s in shares
    ]
