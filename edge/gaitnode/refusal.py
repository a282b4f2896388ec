"""The reasons for which a silhouette or a walk is refused, and what a user can do about each."""

from enum import StrEnum


class Refusal(StrEnum):
    """The values are public: events and health carry them as `reason`."""

    # Of one silhouette, and of a pass that has too few others.
    CUT = "cut by the edge"
    OVERLAP = "people overlap"
    SMALL = "too small"
    # Of a walk.
    SHORT = "too short"
    SCENE_CHANGED = "the scene changed"
    BROKEN = "broken silhouettes"
    NOT_WALKING = "not walking"
    NO_STRIDE = "no steady stride"
    # Of a track that gives no event.
    BRIEF = "seen too briefly to be a walk"
    STAYED = "stayed in one place"
    VAGUE = "too vague an outline to be a person"
    SHAPELESS = "not shaped like a person"
    # Of a walk or a clip, for enrolment.
    NOT_ALONE = "more than one person in view"
    NOBODY = "nobody seen walking"


REMEDIES: dict[str, str] = {
    Refusal.CUT: "Aim the camera so that heads and feet stay in the picture.",
    Refusal.OVERLAP: "Aim the camera where people pass singly.",
    Refusal.SMALL: "Move the camera closer, or use a stream with more pixels.",
    Refusal.SHORT: "Let people walk in full view for three seconds or more.",
    Refusal.SCENE_CHANGED: "Fix the camera firmly, and avoid lights that switch on as people pass.",
    Refusal.BROKEN: "The clothes are as bright as the background; change the light or the view.",
    Refusal.NOT_WALKING: "Only an ordinary walk is judged. If it was one, make the camera more level.",
    Refusal.NO_STRIDE: "Aim the camera at a stretch where people neither stop nor turn.",
    Refusal.BRIEF: "Let people walk in full view for three seconds or more.",
    Refusal.STAYED: "Aim the camera at a stretch that people walk along.",
    Refusal.VAGUE: "If it was one, add light, or face a background that is lighter or darker than clothes.",
    Refusal.SHAPELESS: "If it was one, aim the camera so that it sees them from head to feet.",
    Refusal.NOT_ALONE: "Film one person at a time.",
    Refusal.NOBODY: "Keep the camera still and the whole body in view. Silhouettes need --masks.",
}
