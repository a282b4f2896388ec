"""Two passes over a clip: one to recognise, and one to pair each frame with what was learnt later."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from gaitlab.enrolment.enrol import Reading
from gaitlab.inspection.account import Account, Explainer
from gaitlab.inspection.trail import Cutout, Trail
from gaitlab.parallel import with_progress
from gaitnode.gallery.gallery import Gallery
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame
from gaitnode.vision.scene import FOLLOW_SECONDS

Present = list[tuple[Account, Cutout]]


class Survey:
    """Building one is the first pass. No frame is kept."""

    def __init__(self, clip: Path, gallery: Gallery, reading: Reading) -> None:
        self._clip, self._fps = clip, reading.fps
        # Frames skipped after a track's last sighting still belong to it. Of silhouettes, none is skipped.
        self._linger = 0 if reading.masks else FOLLOW_SECONDS
        self._trails: dict[int, Trail] = defaultdict(Trail)
        self.accounts: list[Account] = []  # in order of appearance
        self.frames, self.seconds = 0, 0.0
        explainer = Explainer(gallery)
        recognizer = Recognizer(
            explainer.matcher,
            masks=reading.masks,
            on_sighting=lambda track, sighting: self._trails[track.number].add(sighting),
            subscribers=[lambda ended: self.accounts.append(explainer.account(ended))],
        )
        for frame in with_progress(read_frames(clip, reading.fps), "Watching", 0):
            recognizer.feed(frame)
            self.frames, self.seconds = self.frames + 1, frame.time
        recognizer.finish()
        self.accounts.sort(key=lambda account: account.number)

    def replay(self) -> Iterator[tuple[Frame, Present]]:
        coming = deque((account, self._trails[account.number]) for account in self.accounts)
        under_way: list[tuple[Account, Trail]] = []
        # Stopping at the last frame keeps a damaged clip from giving its warning again.
        frames = islice(read_frames(self._clip, self._fps), self.frames)
        for frame in with_progress(frames, "Drawing", self.frames):
            while coming and coming[0][1].start <= frame.time:
                under_way.append(coming.popleft())
            under_way = [(account, trail) for account, trail in under_way if frame.time <= trail.end + self._linger]
            cutouts = ((account, trail.cutout(frame.time, frame.luma.shape)) for account, trail in under_way)
            yield frame, [(account, cutout) for account, cutout in cutouts if cutout]
