"""What a user can do about each reason for which a pass gives no walk."""

NOBODY_SEEN = "nobody seen walking"

REMEDIES = {
    NOBODY_SEEN: "Keep the camera still and the whole body in view. Silhouettes need --masks.",
    "too short": "Let people walk in full view for three seconds or more.",
    "too small": "Move the camera closer, or use a stream with more pixels.",
    "cut by the edge": "Aim the camera so that heads and feet stay in the picture.",
    "people overlap": "Aim the camera where people pass singly.",
    "more than one person in view": "Film one person at a time.",
    "the scene changed": "Fix the camera firmly, and avoid lights that switch on as people pass.",
    "broken silhouettes": "The clothes are as bright as the background; change the light or the view.",
    "not walking": "Only an ordinary walk is judged. If it was one, make the camera more level.",
    "no steady stride": "Aim the camera at a stretch where people neither stop nor turn.",
}
