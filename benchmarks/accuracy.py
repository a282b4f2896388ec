"""The accuracy on real walks, as the README and docs/accuracy.md give it: python -m benchmarks.accuracy DATA

Each listed walk is cut from its clip as a node would cut it, and played past galleries by the node's matcher.
A walk that is missed or refused counts as not named.
"""

import argparse
import csv
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.placement import print_table
from gaitlab.evaluation.replay import Probe, Trial, matcher_of
from gaitlab.own_models import shared_models
from gaitlab.parallel import in_parallel
from gaitnode.arrays import Image
from gaitnode.gallery.gallery import Enrolment
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame

SLACK = 0.5  # seconds around a listed walk
SCENES = {"d1": "same scene", "d2": "diagonal", "d3": "other clothes", "d4": "indoors"}  # of KTH

Change = Callable[[list[Image]], Iterable[Image]]
Rates = dict[str, float]  # percentages of walks


@dataclass(frozen=True)
class Listed:
    person: str
    clip: str
    role: str
    probe: Probe | None

    @property
    def scene(self) -> str:
        return Path(self.clip).name[:2]


def _warped(pictures: list[Image], corners: Sequence[tuple[float, float]]) -> Iterable[Image]:
    move = cv2.getPerspectiveTransform(np.float32([(0, 0), (160, 0), (0, 120), (160, 120)]), np.float32(corners))
    return (cv2.warpPerspective(picture, move, (160, 120), borderValue=128) for picture in pictures)


def _covered(pictures: list[Image], rows: slice, tone: int) -> Iterable[Image]:
    return (np.where(np.isin(np.arange(120), np.arange(120)[rows])[:, None], np.uint8(tone), p) for p in pictures)


def _at_night(pictures: list[Image]) -> Iterable[Image]:
    rng = np.random.default_rng(0)
    for end in range(1, len(pictures) + 1):
        blurred = np.mean(pictures[max(end - 3, 0) : end], 0)
        yield (blurred + rng.normal(0, 4, blurred.shape)).clip(0, 255).astype(np.uint8)


def _over_a_glossy_floor(pictures: list[Image]) -> Iterable[Image]:
    return (np.vstack([picture[:112], cv2.blur(picture[111::-1], (3, 3)) // 2 + 64]) for picture in pictures)


AWKWARD_CAMERAS: dict[str, Change] = {  # imitated on KTH's pictures of 160 by 120
    "tilted by 10°": partial(_warped, corners=[(11.6, -13), (169.2, 14.8), (-9.2, 105.2), (148.4, 133)]),
    "a table hides the shins": partial(_covered, rows=slice(88, None), tone=112),
    "a lintel hides the head": partial(_covered, rows=slice(38), tone=144),
    "verticals that converge": partial(_warped, corners=[(-9, 0), (169, 0), (7, 120), (153, 120)]),
    "blur and noise": _at_night,
    "a glossy floor": _over_a_glossy_floor,
}


def read_listed(listing: Path, change: Change | None = None) -> list[Listed]:
    """With a `change`, only KTH's first scene."""
    folder, by_clip = listing.parent, defaultdict(list)
    for row in csv.DictReader(listing.read_text().splitlines()):
        if not change or row["role"] in ("enrol", "same scene"):
            by_clip[row["clip"]].append(row)
    with tempfile.TemporaryDirectory() as unpacked:
        if masks := (folder / "masks").exists():
            zipfile.ZipFile(folder / "frames.zip").extractall(unpacked)
        camera = "fixed" if (folder / "one-camera").exists() else None
        read = partial(_read_clip, Path(unpacked) if masks else folder, masks, camera, change)
        return [walk for walks in in_parallel(read, list(by_clip.values()), folder.name) for walk in walks]


def _read_clip(
    root: Path, masks: bool, camera: str | None, change: Change | None, rows: list[dict[str, str]]
) -> list[Listed]:
    models, frames = shared_models({}), list(read_frames(root / rows[0]["clip"]))
    if change:
        frames = list(map(Frame, (frame.time for frame in frames), change([frame.luma for frame in frames])))
    tracks = Recognizer(matcher_of([], models), masks=masks).ended_tracks(frames)
    walks = [(ended.walk, ended.assessment.flaw) for ended in tracks if ended.assessment and ended.walk]
    listed = []
    for row in rows:
        start, end = float(row["start"]) - SLACK, float(row["end"]) + SLACK
        during = [(walk, flaw) for walk, flaw in walks if start <= walk.times[[0, -1]].mean() <= end]
        probe = None
        if during:
            walk, flaw = max(during, key=lambda pair: pair[0].seconds)
            enrolment = Enrolment.of(row["person"], row["clip"], "", walk, camera=camera)
            probe = replace(Probe.as_on_a_node(enrolment, models), steady=not flaw)
        listed.append(Listed(row["person"], row["clip"], row["role"], probe))
    return listed


def play(enrolled: Iterable[Listed], probes: Iterable[Listed]) -> list[tuple[Listed, Trial | None]]:
    matcher = matcher_of((walk.probe for walk in enrolled if walk.probe and walk.probe.steady), shared_models({}))
    return [(walk, walk.probe and walk.probe.past(matcher)) for walk in probes]


def ordinary(walks: Sequence[Listed]) -> dict[str, Rates]:
    """By role, and for all. Rank-1 has everyone enrolled; the rest have each half of the people in turn."""
    people, probes = _people(walks), [walk for walk in walks if walk.role != "enrol"]
    outcomes: list[tuple[str, str, bool]] = []
    for walk, trial in play(_enrolling(walks, people), probes):
        outcomes.append((walk.role, "rank-1", bool(trial and trial.best == walk.person)))
    for half in (people[::2], people[1::2]):
        for walk, trial in play(_enrolling(walks, half), probes):
            name, alarm = _name(trial), bool(trial and trial.alarm)
            found = {"strangers": name is not None, "alarms": alarm}
            if walk.person in half:
                found = {"named": name == walk.person, "confused": name not in (None, walk.person)}
                found |= {"guessed": bool(trial and trial.guess == walk.person), "false alarms": alarm}
            outcomes += [(walk.role, key, happened) for key, happened in found.items()]
    roles = dict.fromkeys(walk.role for walk in probes)
    return {role: _rates(rest for own, *rest in outcomes if role in (own, "all")) for role in (*roles, "all")}


def awkward(plain: Sequence[Listed], odd: Sequence[Listed]) -> Rates:
    """Half the people are enrolled on the odd camera; or one is, and half on the plain one; or all on the plain one."""
    people, probes = _people(odd), [walk for walk in odd if walk.role != "enrol"]
    outcomes = []
    for half, others in ((people[::2], people[1::2]), (people[1::2], people[::2])):
        for walk, trial in play(_enrolling(odd, half), probes):
            name = _name(trial)
            outcomes.append(("named", name == walk.person) if walk.person in half else ("strangers", bool(name)))
        for one in others[::2]:
            outcomes += _own_and_lent(one, play(_enrolling(plain, half) + _enrolling(odd, [one]), probes))
    ranked = play(_enrolling(plain, people), probes)
    return _rates([*outcomes, *(("across", bool(trial and trial.best == walk.person)) for walk, trial in ranked)])


def one_indoors(kth: Sequence[Listed]) -> Rates:
    """Each person in turn is enrolled by their first clip indoors, and the next five outdoors. All pass indoors."""
    people, outcomes = _people(kth), []
    for place, one in enumerate(people):
        indoors = [walk for walk in kth if walk.person == one and walk.clip.endswith("d4-a.mp4")]
        enrolled = _enrolling(kth, np.roll(people, -place)[1:6].tolist()) + indoors
        outcomes += _own_and_lent(one, play(enrolled, (walk for walk in kth if walk.clip.endswith("d4-b.mp4"))))
    return _rates(outcomes)


def more_scenes(kth: Sequence[Listed]) -> dict[str, Rates]:
    """The walks named in each scene, with everyone enrolled in the first, and in two more as well."""
    first, rates = _enrolling(kth, _people(kth)), {}
    for scene in ("d2", "d3", "d4"):
        more = [walk for walk in kth if walk.scene not in ("d1", scene) and walk.clip.endswith("-a.mp4")]
        rates[SCENES[scene]] = _rates(
            (label, _name(trial) == walk.person)
            for label, enrolled in (("one scene", first), ("three scenes", first + more))
            for walk, trial in play(enrolled, (walk for walk in kth if walk.scene == scene))
        )
    return rates


def _own_and_lent(one: str, played: Iterable[tuple[Listed, Trial | None]]) -> Iterator[tuple[str, bool]]:
    for walk, trial in played:
        name = _name(trial)
        yield ("own", name == one) if walk.person == one else ("lent", name not in (None, walk.person))


def _people(walks: Iterable[Listed]) -> list[str]:
    return sorted({walk.person for walk in walks})


def _enrolling(walks: Iterable[Listed], people: Sequence[str]) -> list[Listed]:
    return [walk for walk in walks if walk.role == "enrol" and walk.person in people]


def _name(trial: Trial | None) -> str | None:
    return trial.name() if trial else None


def _rates(outcomes: Iterable[Sequence]) -> Rates:
    by_key = defaultdict(list)
    for key, happened in outcomes:
        by_key[key].append(happened)
    return {key: round(100 * float(np.mean(values)), 1) for key, values in by_key.items()}


def _table(title: str, rows: dict[str, Rates]) -> Iterator[Sequence[str]]:
    keys = list(next(iter(rows.values())))
    yield title, *keys
    yield from ((label, *(f"{rates[key]:g}" for key in keys)) for label, rates in rows.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds kth/, casia-a/ and casia-c/")
    data = parser.parse_args().data
    kth = read_listed(data / "kth/walks.csv")
    print_table(_table("KTH", ordinary(kth)))
    print_table(_table("KTH, named in", more_scenes(kth)))
    for listing in ("casia-a/walks.csv", "casia-a/walks-hallway.csv", "casia-c/walks.csv"):
        print_table(_table(listing, ordinary(read_listed(data / listing))))
    cameras = {
        name: awkward(kth, read_listed(data / "kth/walks.csv", change)) for name, change in AWKWARD_CAMERAS.items()
    }
    cameras["all"] = {key: round(np.mean([r[key] for r in cameras.values()]), 1) for key in cameras["a glossy floor"]}
    print_table(_table("Awkward camera", cameras))
    print_table(_table("KTH", {"one person enrolled indoors": one_indoors(kth)}))
