"""From a folder of people to their enrolled walks."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from gaitlab.enrolment.audit import looks_like_another
from gaitlab.enrolment.changes import count_of_walks
from gaitlab.enrolment.company import Company
from gaitlab.own_models import shared_models
from gaitlab.parallel import in_parallel
from gaitnode.clips import MASKS_HINT
from gaitnode.cues.models import Models
from gaitnode.ended import EndedTrack
from gaitnode.errors import GaitError
from gaitnode.gait.noticed import Oddity, noticed
from gaitnode.gallery.gallery import Enrolment, Gallery, clean_name
from gaitnode.gallery.matcher import Matcher, described
from gaitnode.mqtt.topics import checked_id
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import entries, find_clips, read_frames

_EITHER = "may be the other person"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """How clips are read."""

    masks: bool = False
    fps: float | None = None
    camera: str | None = None  # the id of the one that filmed them

    def __post_init__(self) -> None:
        if self.camera is not None:
            checked_id(self.camera, "a camera's id")


@dataclass
class ClipWalks:
    person: str
    clip: Path
    walks: list[Enrolment] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # why each other pass is of no use
    # By its place in `walks`, the second at which one starts that is unlike those before.
    doubted: dict[int, float] = field(default_factory=dict)
    second_person: float | None = None  # the second at which one appears; no walk from then on is used
    oddities: Counter[Oddity] = field(default_factory=Counter)  # how many walks have each

    @property
    def trusted(self) -> list[Enrolment]:
        """A coat can make a walk look like another person's, but losing that walk is better than naming a stranger."""
        return [walk for place, walk in enumerate(self.walks) if place not in self.doubted]

    def withdraw_latest(self) -> None:
        self.walks.pop()
        self.doubted.pop(len(self.walks), None)
        self.refused.append(_EITHER)

    def summary(self) -> str:
        refused = self.refused + ["unlike the walker before"] * len(self.doubted)
        reasons = ", ".join(f"{reason} ({count})" for reason, count in Counter(refused).items())
        if not self.walks:
            return f"no walk: {reasons or 'nobody walks through it'}"
        usual = [oddity for oddity, count in self.oddities.items() if 2 * count >= len(self.walks)]
        return "; ".join([count_of_walks(len(self.trusted)), *usual, *([f"left out: {reasons}"] if reasons else [])])

    def warnings(self) -> Iterator[str]:
        first = "; if the first walker is someone else, cut them out and enrol afresh, or they will get this name"
        if self.second_person is not None:
            yield (
                f"WARNING: {self.clip} shows a second person at {int(self.second_person)} s, so no walk from then on "
                f"was used. Put each walk of {self.person} in a clip of its own{first if self.walks else ''}"
            )
        if self.doubted:
            starts = ", ".join(f"{start:.0f} s" for start in self.doubted.values())
            yield (
                f"WARNING: {self.clip} may show more than one person. The walker at {starts} does not look like the "
                f"first, and was left out. If that is {self.person}, put the walk in a clip of its own{first}"
            )


def find_people(folder: Path, kind: str = "person") -> list[tuple[str, Path]]:
    """(name, clip) for each clip in `folder/<name>/`. `kind` is what messages call the owner of a folder."""
    layout = f"expected one folder for each {kind}, with videos or folders of frames in it"
    loose = find_clips(folder)
    if broken := [path for path in entries(folder) if not path.exists()]:
        raise GaitError(f"{broken[0]} is a link to nothing; mend it or remove it")
    clips = {owner: find_clips(owner) for owner in _subfolders(folder)}
    too_deep = [
        path for owner, own in clips.items() for path in _subfolders(owner) if path not in own and find_clips(path)
    ]
    if not any(clips.values()):
        raise GaitError(f"{folder} holds no {kind}'s clips: {layout}{_level_hint(folder, loose, too_deep)}")
    if empty := [owner for owner, own in clips.items() if not own]:
        raise GaitError(f"{empty[0]} holds no clip: {layout}")
    if stray := [clip for clip in loose if not clip.is_dir()]:
        raise GaitError(f"{stray[0]} belongs to no {kind}: move it into the right folder")
    for path in too_deep:
        log.warning("note: the clips in %s are not used; move them up into %s", path, path.parent)
    return [(clean_name(owner.name), clip) for owner, own in clips.items() for clip in own]


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def _level_hint(folder: Path, loose: Sequence[Path], too_deep: Sequence[Path]) -> str:
    if not loose:
        return f"; did you mean {too_deep[0].parent}?" if too_deep else ""
    above = f"did you mean {folder.resolve().parent}?"
    if loose[0].is_dir():  # one clip, or someone's folder; taking the one for the other would give everyone one name
        return (
            f"; move the frames into a folder such as {loose[0] / 'take1'}, or, if {loose[0].name} is a clip, {above}"
        )
    return f"; {above}"


def read_clips(clips: Sequence[tuple[str, Path]], models: Mapping[str, bytes], reading: Reading) -> Iterator[ClipWalks]:
    """Cut and describe the walks in each (name, clip), on all cores."""
    return in_parallel(partial(_read_clip, dict(models), reading), clips, "Reading clips")


def enrol(
    gallery: Gallery,
    clips: Sequence[tuple[str, Path]],
    reading: Reading,
    *,
    keep: Collection[str] = (),
    tell: Callable[[str], None] = log.info,
) -> Gallery:
    """The gallery with these clips' walks added. `tell` is told what each clip gave.

    A person whose clips give nothing is left out, unless they are among those to `keep` or nobody else is found.
    """
    walks: list[Enrolment] = []
    warnings: list[str] = []
    for found in read_clips(clips, gallery.models, reading):
        tell(f"{found.person}: {found.clip.name}: {found.summary()}")
        walks += found.trusted
        warnings += found.warnings()
    for warning in warnings:  # last, where a long list of clips cannot hide them
        log.warning("%s", warning)
    missed = sorted({person for person, _ in clips} - {walk.person for walk in walks})
    advice = "a clip must show one person walking, head to feet, for at least a stride"
    if reading.masks:
        advice += f", and {MASKS_HINT}"
    if not walks or set(missed) & set(keep):
        raise GaitError(f"found no usable walk of {', '.join(missed)}, so nothing was changed; {advice}")
    if missed:
        log.warning("NOT ENROLLED, for lack of a usable walk: %s; %s", ", ".join(missed), advice)
    return gallery.adding(walks)


def enrol_folder(folder: Path) -> Gallery:
    return enrol(Gallery(), find_people(folder), Reading())


def _read_clip(own_models: dict[str, bytes], reading: Reading, job: tuple[str, Path]) -> ClipWalks:
    person, clip = job
    models = shared_models(own_models)
    segmenter = "masks" if reading.masks else models.fingerprint("refiner")
    found, company = ClipWalks(person, clip), Company()
    latest = None  # the number of the latest walk's track
    farthest, dismissal = -1.0, None  # of the tracks that were not worth assessing
    for ended in tracks_in(clip, models, reading):
        if company.shown_by(ended) and found.second_person is None:
            found.second_person = ended.track.first.time
            if latest in ended.track.companions:
                found.withdraw_latest()
        if not ended.assessment:
            if ended.track.travel > farthest:
                farthest, dismissal = ended.track.travel, ended.refusal
        elif ended.refusal or found.second_person is not None:
            found.refused.append(ended.refusal or _EITHER)
        elif ended.walk:
            start = float(ended.walk.times[0])
            time = datetime.fromtimestamp(clip.stat().st_mtime, UTC) + timedelta(seconds=start)
            walk = Enrolment.of(person, clip.name, segmenter, ended.walk, camera=reading.camera, time=time)
            walk = described(walk, models.cues)
            if found.walks and looks_like_another(walk, found.trusted, models):
                found.doubted[len(found.walks)] = start
            found.walks.append(walk)
            found.oddities.update(noticed(ended.walk, models.hidden_parts, reflected=ended.track.reflected))
            latest = ended.track.number
    if dismissal and not (found.walks or found.refused):  # beside a walker they are only shadows and flickers
        found.refused.append(dismissal)
    return found


def tracks_in(clip: Path, models: Models, reading: Reading) -> Iterator[EndedTrack]:
    """Each as it ends, whether or not it holds a walk."""
    nobody = Matcher(Gallery(models=models.own), loaded=models)
    recognizer = Recognizer(nobody, masks=reading.masks, camera=reading.camera)
    return recognizer.ended_tracks(read_frames(clip, reading.fps, recognizer.wanted_from))
