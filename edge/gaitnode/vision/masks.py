"""People in frames that are already silhouettes, white on black."""

import cv2
import numpy as np

from gaitnode.arrays import Image, as_image
from gaitnode.video.frame import Frame
from gaitnode.vision.sighting import FrameSightings, Sighting, hollows, placement_fault
from gaitnode.vision.silhouette import align

CRACK = 1.3  # the widest break that still joins a head or a shin to a body, in the piece's own size
SEAM = 0.07  # of a body's height: cracks up to this tall are filled
LEG_SWING = 0.15  # of a body's height: how far aside a loose leg may be
SPECK = 0.015  # of a body's area: smaller loose pieces are noise
LEAST_AREA = 80  # pixels
LEAST_FILL = 0.06  # area over height squared; the slimmest body has about 0.1
WIDEST = 1.6  # width over height; a person bending down comes close
MOST_PEOPLE = 16


class MaskSegmenter:
    wanted_from = -np.inf

    def feed(self, frame: Frame) -> list[FrameSightings]:
        left, top, width, height = cv2.boundingRect(solid := (frame.luma > 127).view(np.uint8))
        if not width:
            return [FrameSightings(frame.time, [])]
        _, labels, stats, _ = cv2.connectedComponentsWithStats(solid[top : top + height, left : left + width])
        unclaimed = [int(i) + 1 for i in np.argsort(-stats[1:, cv2.CC_STAT_AREA])[: 8 * MOST_PEOPLE]]
        sightings: list[Sighting] = []
        while unclaimed and stats[unclaimed[0], cv2.CC_STAT_AREA] >= LEAST_AREA and len(sightings) < MOST_PEOPLE:
            pieces = _claim_body(unclaimed, stats.tolist())
            chosen = np.zeros(len(stats), np.uint8)
            chosen[pieces] = 255
            x, y = stats[pieces, :2].min(0)
            right, bottom = (stats[pieces, :2] + stats[pieces, 2:4]).max(0)
            body = chosen[np.asarray(labels[y:bottom, x:right], np.int32)]
            if body.shape[1] < WIDEST * len(body) and np.count_nonzero(body) > LEAST_FILL * len(body) ** 2:
                sightings.append(_sighting(frame, body, left + int(x), top + int(y)))
        return [FrameSightings(frame.time, sightings)]

    def flush(self) -> list[FrameSightings]:
        return []


def _claim_body(unclaimed: list[int], stats: list[list[int]]) -> list[int]:
    """Take the largest piece out of `unclaimed`, with the pieces that broke off it."""
    pieces = [unclaimed.pop(0)]
    left, top, width, height, area = stats[pieces[0]]
    bottom = top + height
    for _ in pieces:  # grows as it goes: each piece that joins may bring another within reach
        for piece in unclaimed[:]:
            x, y, across, down, piece_area = stats[piece]
            gap = max(y - bottom, top - y - down)
            aside = abs(x + across / 2 - left - width / 2) - width / 2
            slack = LEG_SWING if y + down / 2 > (top + bottom) / 2 else 0
            if piece_area >= SPECK * area and gap < CRACK * piece_area**0.5 and aside < slack * (bottom - top):
                top, bottom = min(top, y), max(bottom, y + down)
                pieces.append(piece)
                unclaimed.remove(piece)
    return pieces


def _sighting(frame: Frame, body: Image, left: int, top: int) -> Sighting:
    aligned = align(_mended(body))
    box = aligned.box._replace(x=aligned.box.x + left, top=top)
    cropped_to_fit = len(body) == len(frame.luma)  # as gait data sets come
    fault = None if cropped_to_fit else placement_fault(box, left, frame.luma.shape, margin=1)
    extent, silhouette = (left, top, box.width, box.height), aligned.silhouette
    hollow = hollows(silhouette) if silhouette.any() else 0
    return Sighting(frame.time, box, silhouette, body, extent, np.ones(1), 255, 0, hollow, fault)


def _mended(body: Image) -> Image:
    """Thresholded masks crack wherever clothes match the background."""
    reach = int(SEAM * len(body) / 2)
    padded = np.pad(body, ((reach, reach), (0, 0)))
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((2 * reach + 1, 1), np.uint8))
    return as_image(closed[reach : reach + len(body)])
