"""A household's year at one camera, and then a history of a million walks: `python -m benchmarks.year`.

Four invented residents wear one of their four outfits each day, and replace one each month. Each day two visitors come,
one of whom has come before; on one day in four, so does a look-alike of the first resident. The owner answers each
evening, and gets 2% of the answers wrong. They notice and correct one wrong name in four.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import msgspec
import numpy as np

from gaitlab.evaluation.replay import Probe
from gaitlab.fleet.site import Site
from gaitlab.hub import history
from gaitlab.hub.hub import Hub
from gaitlab.synthetic.mannequins.filming import film
from gaitlab.synthetic.mannequins.flesh import Outfit
from gaitlab.synthetic.mannequins.traits import invent_people
from gaitnode.event import WalkEvent
from gaitnode.gait.walk import Walk
from gaitnode.gallery.gallery import Enrolment
from gaitnode.gallery.matcher import Matcher

RESIDENTS = ("Alice", "Bob", "Carol", "Dave")
REGULARS, OUTFITS, WRONG_ANSWERS, NOTICED, LIKENESS = 6, 4, 0.02, 0.25, 0.8
CAMERA, CAMERA_SEED, FPS, SECONDS = "hall", 7, 12.5, 2.4
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


class Household:
    def __init__(self, folder: Path, seed: int) -> None:
        self.rng, self.now = np.random.default_rng(seed), NEW_YEAR
        self.hub = Hub(Site.open(folder), lambda: self.now.timestamp())
        names = [*RESIDENTS, "look-alike", *(f"regular {number}" for number in range(REGULARS))]
        self.bodies = dict(zip(names, invent_people(len(names), self.rng), strict=True))
        self.bodies["look-alike"] = (
            LIKENESS * self.bodies["Alice"] + np.sqrt(1 - LIKENESS**2) * self.bodies["look-alike"]
        )
        self.wardrobes = {name: [Outfit.drawn(self.rng) for _ in range(OUTFITS)] for name in names}
        self.walkers: dict[str, str] = {}  # by event
        self.misnamed: list[str] = []  # since the last review
        self.matcher = Matcher(self.hub.gallery())

    def shop(self) -> None:
        for outfits in self.wardrobes.values():
            outfits[:] = [*outfits[1:], Outfit.drawn(self.rng)]

    def live(self, day: int) -> Iterator[tuple[str, WalkEvent]]:
        """Everyone of the day passes once in the morning, and once in the evening."""
        self.bodies["newcomer"], self.wardrobes["newcomer"] = invent_people(1, self.rng)[0], [Outfit.drawn(self.rng)]
        names = [*RESIDENTS, "newcomer", f"regular {self.rng.integers(REGULARS)}"]
        names += ["look-alike"] * (self.rng.random() < 0.25)
        worn = {name: self.wardrobes[name][self.rng.integers(len(self.wardrobes[name]))] for name in names}
        for hour in (8, 18):
            for minute, name in enumerate(self.rng.permutation(names).tolist()):
                self.now = NEW_YEAR + timedelta(days=day, hours=hour, minutes=minute)
                yield name, self._pass(name, worn[name])
            self.hub.upkeep()

    def review(self) -> int:
        asked, misnamed, self.misnamed = 0, self.misnamed, []
        for walk in misnamed:
            if self.rng.random() < NOTICED:
                self._answer(walk, self.walkers[walk])
        while questions := self.hub.questions():
            ((name, _),) = Counter(self.walkers[walk] for walk in questions[0].walks).most_common(1)
            self._answer(questions[0].id, name)
            asked += 1
        return asked

    def _answer(self, target: str, name: str) -> None:
        answer = name if name in RESIDENTS else None
        if self.rng.random() < WRONG_ANSWERS:
            answer = [other for other in (*RESIDENTS, None) if other != answer][self.rng.integers(len(RESIDENTS))]
        if answer:
            self.hub.name(target, answer)
        else:
            self.hub.dismiss(target)

    def _pass(self, name: str, outfit: Outfit) -> WalkEvent:
        times = np.arange(0, SECONDS, 1 / FPS)
        silhouettes = film(self.bodies[name], times, self.rng, np.random.default_rng(CAMERA_SEED), outfit) // 255
        if (gallery := self.hub.gallery()).id != self.matcher.gallery_id:
            self.matcher = Matcher(gallery, loaded=self.matcher.models)
        walk = Enrolment.of("?", CAMERA, "masks", Walk.of(silhouettes, FPS), camera=CAMERA)
        probe = Probe.of(walk, self.matcher.models)
        match = probe.past(self.matcher).whole
        event = _event(self.now, match.candidates[0].identity if match.accepted else None, stranger=match.stranger)
        self.hub.record(event, probe.enrolment, camera=CAMERA)
        self.walkers[event.id] = name
        self.misnamed += [event.id] * (event.identity not in (name, None))
        return event


def _event(when: datetime, identity: str | None, *, stranger: bool = False) -> WalkEvent:
    event = WalkEvent(
        id=uuid.uuid4().hex, node=CAMERA, source="camera", time=when, start=0, end=SECONDS, verdict="unknown"
    )
    return msgspec.structs.replace(
        event, verdict="known" if identity else "unknown", identity=identity, stranger=stranger
    )


def year(folder: Path, every: int, seed: int, answering_days: int) -> None:
    home, tallies = Household(folder, seed), defaultdict(lambda: defaultdict(list))
    for day in range(0, 360, every):
        tally = tallies["month 1" if day < 30 else f"months {max(day // 90 * 3, 1) + 1}-{day // 90 * 3 + 3}"]
        if day % 30 < every:
            home.shop()
        for name, event in home.live(day):
            if name in RESIDENTS:
                tally["named"].append(event.identity == name)
                tally["confused"].append(event.identity not in (name, None))
                tally["false alarms"].append(event.stranger)
            else:
                tally["look-alike named" if name == "look-alike" else "visitors named"].append(bool(event.identity))
                tally["alarms"] += [event.stranger] * (name == "newcomer")
        tally["questions"].append(home.review() if day < answering_days else 0)
        tally["walks"] = [len(home.hub.gallery().walks)]
    for period, tally in tallies.items():
        questions, (walks,) = np.mean(tally.pop("questions")), tally.pop("walks")
        shares = "; ".join(f"{key} {sum(hits)}/{len(hits)}" for key, hits in sorted(tally.items()))
        print(f"{period}: {shares}; questions a day {questions:.1f}; walks in the gallery {walks}")


def long_history(folder: Path, count: int) -> None:
    hub, step = Hub(Site.open(folder)), timedelta(days=90) / count
    with hub.database.writing() as connection:
        for number in range(count):
            event = _event(NEW_YEAR + number * step, (*RESIDENTS, None)[number % 5])
            history.add(connection, event, f"camera-{number % 47}", "default", time.time(), signed=True)
    queries = {
        "the latest 100": {"newest_first": True, "limit": 100},
        "one person's day": {"person": "Alice", "since": NEW_YEAR + timedelta(days=89)},
        "one camera's week": {"camera": "camera-7", "since": NEW_YEAR + timedelta(days=83)},
        "a person at a camera that never saw them": {"person": "Alice", "camera": "attic"},
    }
    for title, query in queries.items():
        began = time.process_time()
        found = sum(1 for _ in history.entries(hub.database, **query))
        print(f"{title}: {found} walks in {1000 * (time.process_time() - began):.0f} ms of CPU")
    hub.upkeep()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{count} walks: {hub.database.path.stat().st_size / 1e6:.0f} MB on disk; peak memory {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--every", type=int, default=8, help="live only one day in so many; 0 for no year")
    parser.add_argument("--answering-days", type=int, default=360, help="after these, the owner never answers")
    parser.add_argument("--history", type=int, default=10**6, help="walks; 0 for none")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.every:
            year(Path(folder), options.every, options.seed, options.answering_days)
        if options.history:
            long_history(Path(folder), options.history)


if __name__ == "__main__":
    main()
