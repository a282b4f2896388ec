"""Where accuracy falls off: `python -m benchmarks.placement DATA`, from the repository's root. Prints Markdown.

KTH's people are enrolled from their clips as they are. Their other walks in the same scene are then degraded in
memory, in one way at a time, and measured as `gaitnode check` measures them. The angle of view comes from CASIA-B.
"""

import argparse
import csv
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

import cv2
import numpy as np

from gaitlab.datasets.casia import CALIBRATION, Recording, read_casia
from gaitlab.enrolment.enrol import Reading, enrol
from gaitlab.evaluation.casia import SIDE_VIEW
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.node.view import Passage, passages
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame

KTH_FPS = 25
NOISE = 2.0  # grey levels; without it, lower contrast would cost almost nothing
SLACK = 0.5  # seconds by which an event's middle may miss its listed walk

Degrade = Callable[[list[Frame]], list[Frame]]


def scaled(share: float, frames: list[Frame]) -> list[Frame]:
    return [Frame(f.time, cv2.resize(f.luma, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)) for f in frames]


def thinned(every: int, frames: list[Frame]) -> list[Frame]:
    return frames[::every]


def narrowed(share: float, frames: list[Frame]) -> list[Frame]:
    margin = round(frames[0].luma.shape[1] * (1 - share) / 2)
    return [Frame(f.time, f.luma[:, margin:-margin].copy()) for f in frames]


def faded(share: float, frames: list[Frame]) -> list[Frame]:
    rng, grey = np.random.default_rng(0), float(frames[0].luma.mean())
    noisy = (grey + share * (f.luma - grey) + NOISE * rng.standard_normal(f.luma.shape) for f in frames)
    return [Frame(f.time, luma.clip(0, 255).astype(np.uint8)) for f, luma in zip(frames, noisy, strict=True)]


CHANGES: dict[str, Degrade] = {
    "none": list,
    **{f"size {share:.0%}": partial(scaled, share) for share in (0.7, 0.55, 0.45, 0.35)},
    **{f"{KTH_FPS / every:.3g} fps": partial(thinned, every) for every in (2, 3, 4, 6)},
    **{f"width {share:.0%}": partial(narrowed, share) for share in (0.8, 0.65, 0.5)},
    **{f"contrast {share:.0%}": partial(faded, share) for share in (0.5, 0.3, 0.2, 0.12)},
}


@dataclass
class Tally:
    walks: int = 0
    first: int = 0
    named: int = 0
    misnamed: int = 0
    seen: list[Passage] = field(default_factory=list)

    def add(self, person: str, best: str | None, names: set[str | None]) -> None:
        self.walks += 1
        self.first += best == person
        self.named += names - {None} == {person}
        self.misnamed += bool(names - {None, person})

    def shares(self) -> list[str]:
        return [f"{count / self.walks:.0%}" for count in (self.first, self.named, self.misnamed)]

    def usual(self, measure: Callable[[Passage], float], digits: int = 0) -> str:
        return f"{median(map(measure, self.seen)):.{digits}f}" if self.seen else "-"


def degraded_video(kth: Path, people: int) -> Iterator[Sequence[str]]:
    with (kth / "walks.csv").open() as listing:
        rows = list(csv.DictReader(listing))
    chosen = sorted({row["person"] for row in rows})[:people]
    spans: dict[str, dict[tuple[str, Path], list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in (row for row in rows if row["person"] in chosen):
        spans[row["role"]][row["person"], kth / row["clip"]].append((float(row["start"]), float(row["end"])))
    matcher = Matcher(enrol(Gallery(), list(spans["enrol"]), Reading()))
    tallies = {change: Tally() for change in CHANGES}
    for (person, clip), walks in spans["same scene"].items():
        frames = list(read_frames(clip))
        for change, degrade in CHANGES.items():
            seen = list(passages(degrade(frames), matcher))
            for start, end in walks:
                _score(tallies[change], person, seen, start, end)
    yield "Change", "Walks", "Height, pixels", "Strides", "Contrast", "Best candidate", "Named", "Wrong name"
    for change, tally in tallies.items():
        view = tally.usual(lambda p: p.height), tally.usual(lambda p: p.strides, 1), tally.usual(lambda p: p.contrast)
        yield change, str(tally.walks), *view, *tally.shares()


def _score(tally: Tally, person: str, seen: list[Passage], start: float, end: float) -> None:
    """Every listed walk counts, so one that was missed is not named."""
    during = [(p, e) for p in seen if (e := p.event) and start - SLACK <= (e.start + e.end) / 2 <= end + SLACK]
    longest = sorted(during, key=lambda pair: -pair[0].strides)
    tally.seen += [passage for passage, _ in longest[:1]]
    best = next((event.candidates[0].identity for _, event in longest if event.candidates), None)
    tally.add(person, best, {event.identity for _, event in during})


def angles(casia: Path, people: int) -> Iterator[Sequence[str]]:
    recordings = [each for each in read_casia(casia, CALIBRATION[:people]) if each.clothing == "nm"]
    from_side = _enrolled_at(SIDE_VIEW, recordings)
    scores = ("best candidate", "named", "wrong name")
    yield "Angle", "Walks", *(f"Enrolled {how}: {score}" for how in ("here", "side-on") for score in scores)
    for view in sorted({each.view for each in recordings}):
        tallies = {_enrolled_at(view, recordings): Tally(), from_side: Tally()}
        for probe in (each for each in recordings if each.view == view and not each.enrols):
            walk = probe.walk()
            signature = from_side.describe(walk)
            for matcher, tally in tallies.items():
                match = matcher.match(signature, walk.seconds)
                best = match.candidates[0].identity if match.candidates else None
                tally.add(probe.person, best, {best if match.accepted else None})
        here, side = tallies.values()
        yield f"{view}°", str(here.walks), *here.shares(), *side.shares()


def _enrolled_at(view: int, recordings: list[Recording]) -> Matcher:
    chosen = (each for each in recordings if each.view == view and each.enrols)
    return Matcher(Gallery(tuple(Enrolment.of(each.person, each.take, "masks", each.walk()) for each in chosen)))


def print_table(rows: Iterator[Sequence[str]]) -> None:
    head, *body = rows
    print(*(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)), "", sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds kth/ and casia-b/")
    parser.add_argument("--people", type=int, default=12, help="use only the first few of each set")
    options = parser.parse_args()
    print_table(degraded_video(options.data / "kth", options.people))
    print_table(angles(options.data / "casia-b", options.people))
