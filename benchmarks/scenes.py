"""Tracking and masks, against the true boxes of PETS 2009 S2L1 and the true masks of CDnet's pedestrians.

python -m benchmarks.scenes DATA
"""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gaitlab.enrolment.enrol import Reading
from gaitlab.inspection.survey import Survey
from gaitnode.clips import walks_in
from gaitnode.ended import EndedTrack
from gaitnode.gait.walk import Walk
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import read_frames

PETS_FPS = 7
FIRST_SCORED_FRAME = 300


@dataclass(frozen=True)
class Tracking:
    walks: int  # that a verdict may rest on
    mixed: int  # with three or more frames of a second person
    people: int  # true tracks that gave a walk


def tracking(data: Path) -> Tracking:
    truth = np.loadtxt(data / "scenes/pets-s2l1-truth.txt", delimiter=",")
    outcomes: list[EndedTrack] = []
    list(walks_in(data / "scenes/pets-s2l1.mp4", Recognizer(Matcher(Gallery()), subscribers=[outcomes.append])))
    seen = [_people_in(a.walk, truth) for o in outcomes if (a := o.assessment) and a.walk and not a.flaw]
    mixed = sum(len(people) > 1 and people[1][1] >= 3 for people in seen)
    return Tracking(len(seen), mixed, len({people[0][0] for people in seen if people}))


def _people_in(walk: Walk, truth: np.ndarray) -> list[tuple[int, int]]:
    """(true track, frames), most first. A frame goes to the true box that it overlaps most, if by 0.3 or more."""
    frames: Counter[int] = Counter()
    for time, (x, top, width, height) in zip(walk.times, walk.boxes, strict=True):
        rows = truth[truth[:, 0] == round(time * PETS_FPS) + 1]
        corners, sizes = rows[:, 2:4], rows[:, 4:6]
        shared = (
            (np.minimum(corners + sizes, (x + width / 2, top + height)) - np.maximum(corners, (x - width / 2, top)))
            .clip(0)
            .prod(1)
        )
        overlaps = shared / (sizes.prod(1) + width * height - shared)
        if overlaps.max(initial=0) >= 0.3:
            frames[int(rows[overlaps.argmax(), 1])] += 1
    return frames.most_common()


def mask_quality(data: Path) -> tuple[float, float, float]:
    """Precision, recall and F-measure of the masks that `gaitlab inspect --dump` writes. Shadows count as ground."""
    scenes = Survey(data / "scenes/pedestrians.mp4", Gallery(), Reading()).replay()
    hits = claimed = true = 0
    truths = read_frames(data / "scenes/pedestrians-truth.mkv")
    for number, ((frame, present), truth) in enumerate(zip(scenes, truths, strict=True), 1):
        if number >= FIRST_SCORED_FRAME:
            mask = np.zeros(frame.luma.shape, bool)
            for _, cutout in present:
                mask[cutout.window] |= cutout.mask > 0
            moving, still = truth.luma > 212, truth.luma < 68
            hits, claimed, true = (
                hits + (mask & moving).sum(),
                claimed + (mask & (moving | still)).sum(),
                true + moving.sum(),
            )
    return hits / claimed, hits / true, 2 * hits / (claimed + true)


if __name__ == "__main__":
    print(tracking(Path(sys.argv[1])))
    print("masks: precision {:.3f}, recall {:.3f}, F-measure {:.3f}".format(*mask_quality(Path(sys.argv[1]))))
