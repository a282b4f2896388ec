"""Made-up sightings and walks, for tests of logic that does not depend on real shapes."""

import numpy as np

from gaitnode.gait.walk import Walk
from gaitnode.vision.sighting import FrameSightings, Sighting
from gaitnode.vision.silhouette import Box

BODY = np.zeros((64, 64), np.uint8)
BODY[:, 26:38] = 1


def sighting(time, x, *, top=50, height=100, tone=0.5, fault=None, body=BODY, vagueness=0.2, hollows=0.3):
    box = Box(x, top, 0.3 * height, height)
    return Sighting(time, box, body, body * 255, (x - 32, top, 64, 64), np.full(4, tone), 50, vagueness, hollows, fault)


def random_walk(seed, frames=30):
    rng = np.random.default_rng(seed)
    boxes = rng.uniform(20, 200, (frames, 4)).astype(np.float32)
    return Walk((rng.random((frames, 64, 64)) < 0.2).astype(np.uint8), np.arange(frames) / 32, boxes)


class Script:
    """A segmenter that sees whatever `who(time)` lists."""

    def __init__(self, who):
        self.who = who

    def feed(self, frame):
        return [FrameSightings(frame.time, self.who(frame.time))]

    def flush(self):
        return []
