import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gaitnode.video.frame import Frame
from gaitnode.vision.masks import MaskSegmenter
from gaitnode.vision.silhouette import align


def figure(x=150, top=20, height=128):
    mask = np.zeros((400, 500), np.uint8)
    outline = np.array([(-5, 0), (5, 0), (9, 50), (25, 100), (12, 100), (0, 60), (-10, 100), (-18, 100), (-9, 50)])
    return cv2.fillPoly(mask, [(outline * height / 100 + (x, top)).round().astype(np.int32)], 255)


def sightings(mask):
    return MaskSegmenter().feed(Frame(0, mask))[0].sightings


@given(st.integers(100, 380), st.integers(2, 60), st.integers(60, 330))
def test_alignment_undoes_place_and_size(x, top, height):
    usual, moved = align(figure()).silhouette, align(figure(x, top, height)).silhouette
    assert (usual & moved).sum() / (usual | moved).sum() > 0.88
    assert moved[0].any()
    assert moved[-1].any()


def test_a_broken_off_head_joins_its_body_and_specks_do_not():
    mask = figure()
    mask[40:48] = 0
    mask[300:303, 150:153] = 255
    (seen,) = sightings(mask)
    assert (seen.box.top, seen.box.height, seen.fault) == (20, 129, None)


def test_people_apart_are_two_and_one_at_the_edge_is_marked():
    assert {seen.fault for seen in sightings(figure(5) | figure(300))} == {None, "cut by the edge"}


def test_a_silhouette_cropped_to_its_height_is_not_cut():
    (seen,) = sightings(align(figure()).silhouette * 255)
    assert seen.fault is None


def test_a_car_is_too_wide():
    assert sightings(cv2.rectangle(np.zeros((200, 300), np.uint8), (50, 50), (200, 110), 255, -1)) == []
