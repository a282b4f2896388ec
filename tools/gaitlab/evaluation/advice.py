"""From a site's figures to what to do next, most urgent first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gaitlab.evaluation.site import Person, SiteReport
from gaitnode.gallery.verdict import ALL_CUES, FALSE_NAME_RATE
from gaitnode.refusal import REMEDIES

PROMISED = 100 * FALSE_NAME_RATE  # percent
SELDOM = 0.8  # of a person's walks named
MOST_LISTED = 6


def advise(report: SiteReport) -> list[str]:
    return [
        *_wrong_names(report.people),
        *_strangers(report),
        *_more_walks(report.people),
        *_missed(report.people),
        *_thin_evidence(report),
        "Clips from one day flatter these figures. Include other days, shoes and coats, filmed by the node's camera.",
    ]


def _wrong_names(people: Sequence[Person]) -> Iterator[str]:
    mistakes = Counter({(person.name, other): count for person in people for other, count in person.misnamed.items()})
    for (name, other), count in mistakes.most_common(MOST_LISTED):
        yield (
            f"{name} was called {other} in {count} walk{'s' * (count > 1)}. "
            "Check that their clips are in the right folders, then film more walks of both."
        )


def _strangers(report: SiteReport) -> Iterator[str]:
    if (strangers := report.cues[ALL_CUES].names.strangers) and strangers.percent > PROMISED:
        safe = [r for r, names in report.open_set.items() if names.strangers and names.strangers.percent <= PROMISED]
        pairs = (f"{person.name} as {other}" for person in report.people for other in person.named_as_stranger)
        yield (
            f"While left out of the gallery, people got a name in {strangers.count} of {strangers.total} walks: "
            f"{_listed(pairs)}. Unless these are one person in two folders, "
            + (f"set false_name_rate = {max(safe):g} on the node." if safe else "do not rely on names from this view.")
        )


def _more_walks(people: Sequence[Person]) -> Iterator[str]:
    if unseen := [person.name for person in people if not person.walks]:
        yield f"Film {_listed(unseen)} again: no clip gave a usable walk, so they cannot be enrolled."
    if untested := [person.name for person in people if person.clips == 1]:
        yield f"Add a second clip of {_listed(untested)}: one clip cannot be tested against itself."
    if seldom := [f"{p.name} (named in {p.named} of {p.tested})" for p in people if p.named < SELDOM * p.tested]:
        yield f"Film more walks of {_listed(seldom)}, in each direction and in their usual clothes."


def _missed(people: Sequence[Person]) -> Iterator[str]:
    clips = defaultdict(list)
    for person in people:
        for clip, reason in person.missed:
            clips[reason].append(f"{person.name}/{clip}")
    for reason, own in sorted(clips.items(), key=lambda item: -len(item[1])):
        yield f"Walks were missed ({reason}) in {_listed(dict.fromkeys(own))}. {REMEDIES.get(reason, '')}"


def _thin_evidence(report: SiteReport) -> Iterator[str]:
    if (strangers := report.cues[ALL_CUES].names.strangers) is None:
        yield "Add a second person's folder: with one person, rank-1 means nothing and nobody can play the stranger."
    elif strangers.percent <= PROMISED < strangers.high / 2:
        yield (
            f"{strangers.total} walks are too few to confirm that at most {PROMISED:g}% of strangers' walks get a "
            f"name: it could be {strangers.high:.0f}%. To tell takes a few hundred walks, of many people."
        )


def _listed(items: Iterable[str]) -> str:
    texts = list(items)
    rest = len(texts) - MOST_LISTED
    return ", ".join(texts[:MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")
