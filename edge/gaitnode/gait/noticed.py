"""What is awkward about the way a camera shows a walk. The node copes with each; `check` and `enroll` tell of it."""

from enum import StrEnum

from gaitnode.gait.hidden import HiddenParts
from gaitnode.gait.upright import CAMERA_LEAN, OWN_LEAN
from gaitnode.gait.walk import Walk


class Oddity(StrEnum):
    LEANING = "the walker leans, and was set upright"
    HIDDEN_HEAD = "something hides the head, which was left out"
    HIDDEN_FEET = "something hides the feet, which were left out"
    REFLECTED = "the floor's reflection was left out"


def noticed(walk: Walk, hidden_parts: HiddenParts, *, reflected: bool) -> list[Oddity]:
    hidden = hidden_parts(walk.facing_left)
    present = {
        Oddity.LEANING: abs(walk.lean) > (OWN_LEAN + CAMERA_LEAN) / 2,
        Oddity.HIDDEN_HEAD: hidden.head > 0,
        Oddity.HIDDEN_FEET: hidden.legs > 0,
        Oddity.REFLECTED: reflected,
    }
    return [oddity for oddity, seen in present.items() if seen]
