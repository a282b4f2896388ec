"""A site's own material for training."""

from pathlib import Path

import numpy as np

from gaitlab.datasets.casia import Recording
from gaitlab.enrolment.enrol import Reading, find_people, tracks_in
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gait.walk import Walk
from gaitnode.gallery.file import load


def site_recordings(gallery: Path | None) -> list[Recording]:
    """A gallery's walks in the form of CASIA-B's, as seen from the side or head-on."""
    walks = [(enrolment.person, enrolment.walk()) for enrolment in load(gallery).walks] if gallery else []
    return [
        Recording(
            f"site/{person}",
            "nm-01",
            90 if walk.direction in ("left", "right") else 0,
            np.packbits(walk.frames, axis=2),
        )
        for person, walk in walks
    ]


def labelled_walks(folder: Path, *, masks: bool, fps: float | None) -> list[tuple[str, Walk]]:
    """(label, movement) for the main track of each clip in `folder/<label>/`."""
    models, labelled = Models(), []
    for label, clip in find_people(folder, "action"):
        tracks = tracks_in(clip, models, Reading(masks, fps))
        walks = [walk for ended in tracks if (walk := ended.track.walk())]
        if not walks:
            raise GaitError(f"nobody moves in {clip} with their whole body in view")
        labelled.append((label, max(walks, key=lambda walk: walk.seconds)))
    return labelled
