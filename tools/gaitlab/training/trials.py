"""Imitated sites to calibrate on: small galleries, mixed cameras, and walks judged as they unfold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gaitlab.datasets.casia import Recording
from gaitlab.own_models import shared_models
from gaitlab.parallel import in_parallel, with_progress
from gaitlab.training.cameras import Kind, filmed
from gaitnode.arrays import Integers
from gaitnode.cues.cue import Signature, signature
from gaitnode.cues.models import Models
from gaitnode.gait.rhythm import rhythm_of
from gaitnode.gallery.comparison import Comparer, EnrolledWalk, Terms
from gaitnode.gallery.verdict import early_parts

Choice = TypeVar("Choice")

KINDS_PER_VIEW: tuple[Kind, ...] = ("recorded", "ordinary", "awkward", "awkward", "strange", "strange")
GALLERIES_PER_CAMERA, EXTRAS_PER_CAMERA = 10, 16
GALLERY_SIZES = (1, 2, 3, 4, 6, 6, 9, 14)
ENROLLED_AS = {("usual",): 0.22, ("usual", "usual again"): 0.66, ("coat",): 0.12}
# Where the others were enrolled. The first person is always on the camera that is tried.
OTHERS_ARE = {"here": 0.45, "on another camera": 0.25, "on all": 0.2, "each on their own": 0.1}
VIEW_CHANGES = {18: 0.6, 54: 0.28, 180: 0.12}  # degrees, at most, from one of a site's cameras to another


class Pass(NamedTuple):
    """One walk past one camera."""

    person: str
    role: str  # "probe", or its part in `ENROLLED_AS`
    attempts: list[tuple[float, Signature]]  # the seconds and descriptors of each early part, then of the whole


class Camera(NamedTuple):
    view: int
    kind: Kind
    passes: list[Pass]


@dataclass(frozen=True)
class Trials:
    """Walks past one gallery. There is a row for each attempt at a name."""

    comparer: Comparer
    terms: Terms  # each (rows, templates)
    walks: Integers  # (rows,) which walk; its last row is the whole of it
    walkers: list[str]  # for each walk
    people: list[str]
    here: list[bool]  # for each walk: whether it passes the camera that the first person was enrolled on

    @property
    def final(self) -> NDArray[np.bool_]:
        return np.append(np.diff(self.walks) > 0, True)


def film(recordings: Sequence[Recording], extras: Sequence[Recording], own_models: Mapping[str, bytes]) -> list[Camera]:
    """A dozen people hold too few look-alikes to show how often strangers are named. So each camera also has a few of
    the `extras` to enrol. They never walk by, since the models were trained on them.
    """
    views = sorted({recording.view for recording in recordings})
    jobs = [
        ([r for r in recordings if r.view == view], _a_few(extras, view, place), kind, _seed(views.index(view), place))
        for view in views
        for place, kind in enumerate(KINDS_PER_VIEW)
    ]
    return list(in_parallel(partial(_through_camera, own_models), jobs, "Describing walks"))


def trials(models: Models, cameras: Sequence[Camera]) -> Iterator[Trials]:
    """Everyone passes each gallery, on its first person's camera and on another.

    The walks' cameras are not given away, so the calibration holds for a gallery that does not know them.
    """
    rng = np.random.default_rng(0)
    for camera in with_progress(cameras, "Playing trials", len(cameras)):
        for _ in range(GALLERIES_PER_CAMERA):
            enrolled = _enrolled(camera, cameras, rng)
            probes = [(p, c) for c in (camera, _another(camera, cameras, rng)) for p in c.passes if p.role == "probe"]
            people = sorted({walk.person for walk in enrolled})
            if not people or not probes:
                continue
            walks = [EnrolledWalk(people.index(walk.person), None, walk.attempts[-1][1]) for walk in enrolled]
            comparer = Comparer(models.identity_cues, models.conditions.axes, walks)
            rows = [comparer.compare(found, seconds) for probe, _ in probes for seconds, found in probe.attempts]
            yield Trials(
                comparer,
                {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]},
                np.repeat(np.arange(len(probes)), [len(probe.attempts) for probe, _ in probes]),
                [probe.person for probe, _ in probes],
                people,
                [seen_by is camera for _, seen_by in probes],
            )


def _enrolled(camera: Camera, cameras: Sequence[Camera], rng: np.random.Generator) -> list[Pass]:
    """A third are walkers, and always the first; the rest are extras where their camera has any left."""
    walkers = sorted({walk.person for walk in camera.passes if walk.role == "probe"})
    others_are, second = _drawn(OTHERS_ARE, rng), _another(camera, cameras, rng)
    all_cameras = [camera, second, *(_another(camera, cameras, rng) for _ in range(rng.integers(3)))]
    where = {"here": [camera], "on another camera": [second], "on all": all_cameras}
    enrolled: list[Pass] = []
    for place in range(rng.choice(GALLERY_SIZES)):
        own = where.get(others_are if place or others_are == "on all" else "here") or [_another(camera, cameras, rng)]
        free = {walk.person for walk in own[0].passes} - {walk.person for walk in enrolled}
        extras = sorted(free.difference(walkers)) if place % 3 else []
        if (
            choices := extras or rng.permutation(sorted(free.intersection(walkers))).tolist()[1:]
        ):  # one stays a stranger
            person, roles = rng.choice(choices), _drawn(ENROLLED_AS, rng)
            enrolled += [walk for c in own for walk in c.passes if walk.person == person and walk.role in roles]
    return enrolled


def _another(camera: Camera, cameras: Sequence[Camera], rng: np.random.Generator) -> Camera:
    most = _drawn(VIEW_CHANGES, rng)
    near = [other for other in cameras if other is not camera and abs(other.view - camera.view) <= most]
    return near[rng.integers(len(near))]


def _drawn(chances: Mapping[Choice, float], rng: np.random.Generator) -> Choice:
    return list(chances)[rng.choice(len(chances), p=list(chances.values()))]


def _a_few(extras: Sequence[Recording], view: int, place: int) -> list[Recording]:
    chosen = np.random.default_rng([view, place]).permutation(sorted({r.person for r in extras}))[:EXTRAS_PER_CAMERA]
    return [recording for recording in extras if recording.view == view and recording.person in chosen]


def _seed(view: int, place: int) -> int:
    """Consecutive for the cameras of one kind, which then take its oddities in turn."""
    kind = KINDS_PER_VIEW[place]
    first = KINDS_PER_VIEW.index(kind)
    return 100 * first + view * KINDS_PER_VIEW.count(kind) + place - first


def _through_camera(own_models: Mapping[str, bytes], job: tuple[list[Recording], list[Recording], Kind, int]) -> Camera:
    recordings, extras, kind, seed = job
    cues, rng = shared_models(own_models).cues, np.random.default_rng([seed, 1])
    normal = [f"nm-0{number}" for number in rng.permutation(6) + 1]
    roles = {normal[0]: "usual", normal[1]: "usual again", "cl-01": "coat"}
    roles |= dict.fromkeys((normal[2], f"bg-0{rng.integers(1, 3)}", "cl-02"), "probe")
    passes = []
    for recording in (*recordings, *(extra for extra in extras if extra.take in normal[:2])):
        role = roles.get(recording.take)
        if role and rhythm_of(walk := filmed(recording.walk(), kind, seed, rng)):
            parts = [*(early_parts(walk) if role == "probe" else ()), walk]
            passes.append(Pass(recording.person, role, [(part.seconds, signature(part, cues)) for part in parts]))
    return Camera(recordings[0].view, kind, passes)
