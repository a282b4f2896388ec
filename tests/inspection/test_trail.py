from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gaitlab.inspection.trail import Trail
from tests.support.figures import sighting

SHAPE = (200, 300)


def trail_of(*sightings):
    trail = Trail()
    for one in sightings:
        trail.add(one)
    return trail


def painted(cutout):
    frame = np.zeros(SHAPE, np.uint8)
    if cutout:
        frame[cutout.window] = cutout.mask
    return frame


@given(st.integers(-250, 350), st.integers(-250, 250), st.integers(1, 4), st.integers(1, 4))
def test_a_mask_lands_on_exactly_the_pixels_of_its_extent(left, top, across, down):
    mask = np.zeros((24, 16), np.uint8)
    mask[3:20] = 255
    seen = replace(sighting(0, 0), mask=mask, extent=(left, top, 16 * across, 24 * down))
    rows, columns = np.indices(SHAPE)
    inside = (left <= columns) & (columns < left + 16 * across) & (top + 3 * down <= rows) & (rows < top + 20 * down)
    found = painted(trail_of(seen).cutout(0, SHAPE)) > 0
    assert not (found & ~inside).any()
    assert (inside & ~found).sum() <= 4  # enlarging rounds the corners off


def test_skipped_frames_get_a_mask_moved_along_the_path():
    trail = trail_of(sighting(1.0, 100), sighting(1.1, 110))
    lefts = [trail.cutout(time, SHAPE).left for time in (1.0, 1.03, 1.08, 1.1, 1.12)]
    assert lefts == [94, 97, 102, 104, 106]


def test_nobody_is_drawn_while_the_person_is_lost():
    trail = trail_of(sighting(1.0, 100), sighting(1.8, 150))
    assert [trail.cutout(time, SHAPE) is None for time in (1.0, 1.4, 1.8)] == [False, True, False]


def test_a_skipped_frame_next_to_an_overlap_counts_as_one():
    trail = trail_of(sighting(1.0, 100), sighting(1.1, 110, fault="people overlap"))
    assert [trail.cutout(time, SHAPE).fault for time in (1.0, 1.02)] == [None, "people overlap"]
