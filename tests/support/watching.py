"""What the tracker makes of frames, with no gallery."""

from functools import cache

from gaitnode.gait.quality import Assessment, assess
from gaitnode.gallery.gallery import Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.vision.scene import SceneSegmenter
from gaitnode.vision.tracker import Tracker


@cache
def models():
    return Matcher(Gallery()).models


def tracks(frames, segmenter=None):
    tracker = Tracker(segmenter or SceneSegmenter(models().refiner))
    seen = {track for frame in frames for track in tracker.feed(frame)} | set(tracker.finish())
    return sorted(seen, key=lambda track: track.number)


def finding(track):
    return assess(track, track.walk(), models().actions)


def reported(frames, segmenter=None):
    """The flaw of each track that is worth an event: None for a walk that may be judged."""
    return [found.flaw for found in map(finding, tracks(frames, segmenter)) if isinstance(found, Assessment)]
