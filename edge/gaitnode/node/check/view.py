"""What a passage says about the camera's view. docs/placement.md has the measurements behind the limits."""

from typing import NamedTuple

from gaitnode.gait.remedies import REMEDIES
from gaitnode.node.check.finding import Finding, Level
from gaitnode.node.check.passage import Passage


class Limits(NamedTuple):
    least: float
    good: float

    def grade(self, value: float) -> Level:
        return "fail" if value < self.least else "warn" if value < self.good else "ok"


HEIGHT = Limits(40, 60)  # pixels
IN_VIEW = Limits(0.25, 0.6)  # share of the frames; whoever walks towards the camera is cut off in the end
STRIDES = Limits(0.85, 1.5)
FPS = Limits(4, 8)
CONTRAST = Limits(15, 30)  # grey levels
HEADROOM = Limits(0, 0.5)  # of one core; a second walker needs the other half


def judge(passage: Passage) -> list[Finding]:
    return [
        Finding(
            "height",
            HEIGHT.grade(passage.height),
            f"the walker is {passage.height:.0f} pixels tall",
            f"Aim for {HEIGHT.good} or more: move closer, zoom in, or use a larger stream.",
        ),
        _in_view("head", passage.head_seen, "up"),
        _in_view("feet", passage.feet_seen, "down"),
        Finding(
            "strides",
            STRIDES.grade(passage.strides),
            f"{passage.strides:.1f} seen from head to feet" if passage.strides else "no whole stride was seen",
            f"Aim for {STRIDES.good} or more, of two steps each: move back, or look further along the path.",
        ),
        Finding(
            "frame rate",
            FPS.grade(passage.fps),
            f"{passage.fps:.0f} frames a second reach the recogniser",
            f"Aim for {FPS.good} or more: raise the camera's rate, or add light if it slows down in the dark.",
        ),
        Finding(
            "contrast",
            CONTRAST.grade(passage.contrast),
            f"the walker differs from the background by {passage.contrast:.0f} grey levels",
            f"Aim for {CONTRAST.good} or more: add light, or face a wall that is lighter or darker than clothes.",
        ),
        Finding(
            "CPU",
            HEADROOM.grade(1 - passage.load),
            f"following the walker took {passage.load:.0%} of one core",
            "The node drops frames when it runs short. Use a smaller stream, or a lower frame rate.",
        ),
        _verdict(passage),
    ]


def _in_view(part: str, share: float, tilt: str) -> Finding:
    return Finding(part, IN_VIEW.grade(share), f"in view {share:.0%} of the time", f"Tilt {tilt}, or move back.")


def _verdict(passage: Passage) -> Finding:
    if not (event := passage.event):
        return Finding("verdict", "fail", "the node would not report this walk")
    return Finding("verdict", "ok" if passage.usable else "fail", event.summary(), REMEDIES.get(event.reason or "", ""))
