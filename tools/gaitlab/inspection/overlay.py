"""Drawing outlines and verdicts on a frame."""

import cv2
import numpy as np

from gaitlab.inspection.account import Account
from gaitlab.inspection.survey import Present
from gaitnode.arrays import Image
from gaitnode.video.frame import Frame

LONGER_SIDE = 640, 1280  # pixels: room for labels, and quick to encode
COLOURS = {  # blue, green, red
    "known": (75, 130, 20),
    "unknown": (15, 90, 190),
    "unclear": (175, 80, 125),
    "usable": (200, 105, 35),
    "ignored": (110, 100, 95),
}
WHITE = (255, 255, 255)
LONGEST_LABEL = 40
FONT_WEIGHT = 500
_FONT = cv2.FontFace("sans")


def canvas_size(shape: tuple[int, ...]) -> tuple[int, int]:
    """Width and height for frames of this shape. Players need both to be even."""
    zoom = np.clip(max(shape), *LONGER_SIDE) / max(shape)
    height, width = (2 * max(1, round(side * zoom / 2)) for side in shape)
    return width, height


def annotate(frame: Frame, present: Present, size: tuple[int, int]) -> Image:
    """The frame in BGR at `size`. Silhouettes of use are tinted; those left out have only an outline."""
    zoom = np.divide(size, frame.luma.shape[::-1])
    grey = cv2.resize(frame.luma, size, interpolation=cv2.INTER_AREA if zoom[0] < 1 else cv2.INTER_LINEAR)
    canvas = np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8)
    labels = []
    for account, cutout in present:
        text, colour = _label(account, frame.time)
        left, top = np.rint(zoom * (cutout.left, cutout.top)).astype(int)
        right, bottom = np.rint(zoom * [side.stop for side in cutout.window[::-1]]).astype(int)
        if (window := canvas[top:bottom, left:right]).size:
            body = cv2.resize(cutout.mask, window.shape[1::-1]) > 127
            if not cutout.fault:
                window[body] = window[body] // 2 + np.array(colour, np.uint8) // 2
            outlines, _ = cv2.findContours(body.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(canvas, outlines, -1, colour, 2, cv2.LINE_AA, offset=(int(left), int(top)))
            labels.append((text, colour, int(left + right) // 2, int(top)))
    taken = np.zeros(canvas.shape[:2], np.uint8)
    for label in labels:
        _write(canvas, taken, *label)
    return canvas


def _label(account: Account, time: float) -> tuple[str, tuple[int, int, int]]:
    """A name appears when the node would have announced it."""
    event, words, verdict = account.event, [f"#{account.number}"], account.verdict
    if event and event.action:
        words.append(event.action)
    if event and event.identity and time < event.end:
        verdict = "usable"
    elif event and verdict != "usable":
        words.append((event.identity or verdict)[:LONGEST_LABEL])
    return " · ".join(words), COLOURS[verdict]


def _write(canvas: Image, taken: Image, text: str, colour: tuple[int, int, int], middle: int, above: int) -> None:
    """A label, raised clear of the earlier ones that `taken` marks."""
    size = 10 + max(canvas.shape) // 110
    pad = size // 2
    width = cv2.getTextSize((0, 0), text, (0, 0), _FONT, size, FONT_WEIGHT)[2] + 2 * pad
    left = max(0, min(middle - width // 2, canvas.shape[1] - width))
    height, columns = size + pad, slice(left, left + width)
    bottom = max(above - pad, height)
    while bottom > height and taken[bottom - height : bottom + 2, columns].any():
        bottom -= 1
    taken[bottom - height : bottom, columns] = 1
    canvas[bottom - height : bottom, columns] = colour
    cv2.putText(canvas, text, (left + pad, bottom - pad + 1), WHITE, _FONT, size, FONT_WEIGHT)
