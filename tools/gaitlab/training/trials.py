"""Imitated installations to calibrate on: small galleries, other cameras, and walks judged as they unfold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.evaluation.replay import Described, Measured, TrialGallery
from gaitlab.own_models import shared_models
from gaitlab.parallel import in_parallel
from gaitlab.training.augment import camera, outline
from gaitnode.cues.models import Models
from gaitnode.gait.quality import SHORTEST_WALK
from gaitnode.gait.walk import Walk

Footage = dict[Recording, Described]  # what one camera saw

CAMERAS = 2  # for each view: the recorded one, and distorted ones
GALLERY_SIZES = (1, 1, 1, 2, 2, 4, 4, 8, 8, 24, 60)
EXTRAS_TAKES = ("nm-01", "nm-02")
SECOND_CAMERA_CHANCE = 0.3  # that people were enrolled from another direction too


@dataclass(frozen=True)
class Trial:
    """One walk past one gallery."""

    walker: str
    own: int | None  # the walker's place in the gallery; None for a stranger
    people: int
    hardest: bool  # on the enrolment's own camera, and a distorted one: there strangers come nearest
    looks: list[Measured]


def film(held_out: Sequence[Recording], extras: Sequence[Recording], own_models: Mapping[str, bytes]) -> list[Footage]:
    """Describe the recordings, once for each camera on each view; the recorded cameras come first.

    Only the held-out people walk by. A dozen of them hold too few look-alikes to show how often strangers are named,
    so the `extras`, whom the models were trained on, fill up the galleries.
    """
    recordings = [*held_out, *(recording for recording in extras if recording.take in EXTRAS_TAKES)]
    views = sorted({recording.view for recording in recordings})
    jobs = [(number, [r for r in recordings if r.view == view]) for number in range(CAMERAS) for view in views]
    return list(in_parallel(partial(_through_camera, own_models), jobs, "Describing walks"))


def trials(models: Models, cameras: Sequence[Footage]) -> Iterator[Trial]:
    """For each camera, galleries of every size; as many probes come from it as from the others."""
    rng = np.random.default_rng(0)
    probes = [[walk for recording, walk in footage.items() if not recording.enrols] for footage in cameras]
    for place, (footage, here) in enumerate(zip(cameras, probes, strict=True)):
        distorted = place >= len(cameras) / CAMERAS
        elsewhere = [walk for group in probes if group is not here for walk in group]
        for size in GALLERY_SIZES:
            second = cameras[int(rng.integers(len(cameras)))] if rng.random() < SECOND_CAMERA_CHANCE else {}
            gallery = TrialGallery(models, _enrolled([*footage.items(), *second.items()], size, rng))
            if len(people := gallery.people) < size:  # some walks are missing, and a rare size would get a noisy leak
                continue
            visitors = [elsewhere[i] for i in rng.permutation(len(elsewhere))[: len(here)]]
            for index, walk in enumerate(here + visitors):
                own = people.index(walk.person) if walk.person in people else None
                yield Trial(walk.person, own, size, distorted and index < len(here), gallery.measure(walk))


def _enrolled(seen: Sequence[tuple[Recording, Described]], size: int, rng: np.random.Generator) -> list[Described]:
    """Up to half of the walkers, with one to four walks each, and extras for the rest."""
    walkers = sorted({recording.person for recording, _ in seen if not recording.enrols})
    extras = sorted({recording.person for recording, _ in seen} - set(walkers))
    inside = rng.permutation(walkers)[: (min(size, len(walkers)) + 1) // 2]
    people = [*inside, *rng.permutation(extras)][:size]
    takes = [f"nm-0{take}" for take in rng.permutation([1, 2, 3, 4])[: rng.choice([1, 2, 2, 4])]]
    return [walk for r, walk in seen if r.person in people and (r.take in takes or r.person in extras)]


def _through_camera(own_models: Mapping[str, bytes], job: tuple[int, list[Recording]]) -> Footage:
    number, recordings = job
    cues = shared_models(own_models).cues
    walks = ((r, _distorted(r.walk(), [number, r.view]) if number else r.walk()) for r in recordings)
    return {
        r: Described.of(r.person, walk, cues, early=not r.enrols) for r, walk in walks if walk.seconds >= SHORTEST_WALK
    }


def _distorted(walk: Walk, seed: list[int]) -> Walk:
    """The same distortion for everyone on a camera, and stronger than any in training: it makes strangers alike."""
    rng = np.random.default_rng(seed)
    return Walk.of(outline(camera(camera(walk.silhouettes * np.uint8(255), rng), rng), rng) // 255)
