"""Frames in, tracks out."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gaitnode.refusal import Refusal
from gaitnode.video.frame import Frame
from gaitnode.vision.sighting import FrameSightings, Region, Segmenter, Sighting
from gaitnode.vision.silhouette import Box, overlap
from gaitnode.vision.track import Track

LOST_SECONDS = 1.0  # without a sighting, or without a frame
HIDING_HEIGHT, HIDING_OVERLAP = 0.6, 0.2  # someone smaller than this, or less in the way, leaves a silhouette whole


class Tracker:
    """Links sightings into tracks. In doubt it starts a new track: one that mixes two people could misname them."""

    def __init__(
        self,
        segmenter: Segmenter,
        on_sighting: Callable[[Track, Sighting], None] | None = None,
        ignore: Sequence[Region] = (),
    ) -> None:
        self.segmenter = segmenter
        self._on_sighting = on_sighting
        self._ignore = ignore
        self._tracks: list[Track] = []
        self._numbers = itertools.count(1)
        self._time, self._shape = 0.0, (0, 0)

    def feed(self, frame: Frame) -> Iterator[Track]:
        """Yield each track as it grows or ends. A gap, a step back in time or another size is a new scene."""
        if (frame.time, frame.luma.shape) == (self._time, self._shape):  # a repeat, or a coarse clock
            return
        if frame.luma.shape != self._shape or not 0 < frame.time - self._time <= LOST_SECONDS:
            yield from self.finish()
        self._time, self._shape = frame.time, frame.luma.shape
        for seen_frame in self.segmenter.feed(frame):
            yield from self._link(seen_frame)

    def finish(self) -> Iterator[Track]:
        for seen_frame in self.segmenter.flush():
            yield from self._link(seen_frame)
        yield from map(self._end, self._tracks[:])

    def _link(self, seen_frame: FrameSightings) -> Iterator[Track]:
        for track in self._tracks[:]:
            if seen_frame.disturbed or seen_frame.time - track.last.time > LOST_SECONDS:
                track.disturbed = seen_frame.disturbed
                yield self._end(track)
        owners = self._assign(seen_frame.sightings)
        unseen = [track for track in self._tracks if track not in owners.values()]
        present = []
        for sighting in seen_frame.sightings:
            owner = owners.get(sighting)
            if owner and not sighting.fault and any(_hides(owner, sighting, other) for other in unseen):
                sighting = replace(sighting, fault=Refusal.OVERLAP)
            if owner and owner.continues_with(sighting):
                owner.add(sighting)
            else:
                if owner:
                    yield self._end(owner)
                if self._is_ignored(sighting.box):
                    continue
                self._tracks.append(owner := Track(next(self._numbers), sighting))
            if self._on_sighting:
                self._on_sighting(owner, sighting)
            present.append(owner)
        for track, other in itertools.permutations(present, 2):
            track.meet(other)
        yield from present

    def _assign(self, sightings: list[Sighting]) -> dict[Sighting, Track]:
        """Closest pair first: an optimal assignment would trade one sure match for two doubtful ones."""
        pairs = [(track.mismatch(sighting), sighting, track) for sighting in sightings for track in self._tracks]
        owners: dict[Sighting, Track] = {}
        for mismatch, sighting, track in sorted(pairs, key=lambda pair: pair[0]):
            if mismatch < 1 and sighting not in owners and track not in owners.values():
                owners[sighting] = track
        return owners

    def _is_ignored(self, box: Box) -> bool:
        """Whether a body lies in an ignored region from head to feet."""
        rows, columns = self._shape
        x, head, feet = box.x / columns, max(box.top / rows, 0), min((box.top + box.height) / rows, 1)
        return any(left <= x <= right and top <= head and feet <= bottom for left, top, right, bottom in self._ignore)

    def _end(self, track: Track) -> Track:
        self._tracks.remove(track)
        track.ended = True
        return track


def _hides(track: Track, sighting: Sighting, other: Track) -> bool:
    """Whether someone who was beside this track, and is now unseen, has probably merged into its silhouette."""
    hidden = other.expected(sighting.time)
    comparable = hidden.height > HIDING_HEIGHT * sighting.box.height
    return other.number in track.companions and comparable and overlap(sighting.box, hidden) > HIDING_OVERLAP
