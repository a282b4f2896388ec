"""Imitated installations to calibrate on: small galleries, other cameras, and walks judged as they unfold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.parallel import in_parallel
from gaitlab.training.augment import camera, outline
from gaitnode.arrays import Floats
from gaitnode.gait.walk import Walk
from gaitnode.gallery.fusion import LOOKS
from gaitnode.gallery.matcher import Signature, distances_of, fit_cues, signature
from gaitnode.models import Models
from gaitnode.quality import SHORTEST_WALK

CAMERAS = 2  # for each view: the recorded one, and distorted ones
GALLERY_SIZES = (1, 1, 1, 2, 2, 4, 4, 8, 8, 24, 60)
EXTRAS_TAKES = ("nm-01", "nm-02")
SECOND_CAMERA_CHANCE = 0.3  # that people were enrolled from another direction too


@dataclass(frozen=True)
class Seen:
    """One recording through one camera: (seconds, signature) at each early look, then at its end."""

    recording: Recording
    looks: list[tuple[float, Signature]]


@dataclass(frozen=True)
class Trial:
    """One walk past one gallery."""

    own: int | None  # the walker's place in the gallery; None for a stranger
    people: int
    same_camera: bool
    looks: list[tuple[float, dict[str, Floats]]]  # seconds, and each cue's distances


def film(
    held_out: Sequence[Recording], extras: Sequence[Recording], own_models: Mapping[str, bytes]
) -> list[list[Seen]]:
    """Describe the recordings, once for each camera on each view.

    Only the held-out people walk by. A dozen of them hold too few look-alikes to show how often strangers are named,
    so the `extras`, whom the models were trained on, fill up the galleries.
    """
    recordings = [*held_out, *(recording for recording in extras if recording.take in EXTRAS_TAKES)]
    views = sorted({recording.view for recording in recordings})
    jobs = [(number, [r for r in recordings if r.view == view]) for number in range(CAMERAS) for view in views]
    return list(in_parallel(partial(_through_camera, own_models), jobs, "Describing walks"))


def trials(models: Models, cameras: Sequence[list[Seen]]) -> Iterator[Trial]:
    """For each camera, galleries of one to four walks a person; as many probes come from it as from the others."""
    rng = np.random.default_rng(0)
    probes = [[seen for seen in walks if not seen.recording.enrols] for walks in cameras]
    for number, walks in enumerate(cameras):
        walkers = sorted({seen.recording.person for seen in probes[number]})
        extras = sorted({seen.recording.person for seen in walks} - set(walkers))
        elsewhere = [seen for other, group in enumerate(probes) if other != number for seen in group]
        for size in GALLERY_SIZES:
            inside = rng.permutation(walkers)[: (min(size, len(walkers)) + 1) // 2]
            people = [str(person) for person in (*inside, *rng.permutation(extras))][:size]
            takes = [f"nm-0{take}" for take in rng.permutation([1, 2, 3, 4])[: rng.choice([1, 2, 2, 4])]]
            second = cameras[int(rng.integers(len(cameras)))] if rng.random() < SECOND_CAMERA_CHANCE else []
            enrolled = [
                (people.index(seen.recording.person), seen.looks[-1][1])
                for seen in walks + second
                if seen.recording.person in people and (seen.recording.take in takes or seen.recording.person in extras)
            ]
            measures = fit_cues(models.cues, enrolled, len(people))
            visitors = [elsewhere[i] for i in rng.permutation(len(elsewhere))[: len(probes[number])]]
            for index, seen in enumerate(probes[number] + visitors if enrolled else []):
                person = seen.recording.person
                looks = [(s, distances_of(rows, measures)) for s, rows in seen.looks]
                yield Trial(
                    people.index(person) if person in people else None, len(people), index < len(probes[number]), looks
                )


def _through_camera(own_models: Mapping[str, bytes], job: tuple[int, list[Recording]]) -> list[Seen]:
    number, recordings = job
    cues = Models(own_models).cues
    seen = []
    for recording in recordings:
        walk = _distorted(recording.walk(), [number, recording.view]) if number else recording.walk()
        if walk.seconds >= SHORTEST_WALK:
            early = [] if recording.enrols else [walk.until(look) for look in LOOKS if look < walk.seconds]
            seen.append(Seen(recording, [(part.seconds, signature(part, cues)) for part in (*early, walk)]))
    return seen


def _distorted(walk: Walk, seed: list[int]) -> Walk:
    """The same distortion for everyone on a camera, and stronger than any in training: it makes strangers alike."""
    rng = np.random.default_rng(seed)
    return Walk.of(outline(camera(camera(walk.silhouettes * np.uint8(255), rng), rng), rng) // 255)
