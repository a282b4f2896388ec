"""CASIA-B: its walks, and who may be used for what."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from gaitnode.arrays import Image
from gaitnode.errors import GaitError
from gaitnode.gait.walk import SIZE, Walk
from gaitnode.video.files import read_frames
from gaitnode.vision.silhouette import align

TRAINING = range(1, 63)  # networks and cue constants are fitted on these
CALIBRATION = range(63, 75)  # the verdict is fitted on these, whom no cue has seen
TEST = range(75, 125)  # for reported figures only

SMALLEST_BODY = 100  # pixels; the database has blank and nearly blank frames


@dataclass(frozen=True, eq=False)
class Recording:
    person: str
    take: str  # such as nm-01 (normal), bg-02 (bag) or cl-01 (coat)
    view: int  # degrees: 0 from the front, 90 from the side
    packed: Image  # (frames, 64, 8): aligned silhouettes, eight pixels a byte

    @property
    def clothing(self) -> str:
        return self.take[:2]

    @property
    def enrols(self) -> bool:
        """Whether the standard protocol puts this walk in the gallery."""
        return self.take in ("nm-01", "nm-02", "nm-03", "nm-04")

    def walk(self) -> Walk:
        return Walk.of(np.unpackbits(self.packed, axis=2))


def read_casia(folder: Path, people: Iterable[int]) -> list[Recording]:
    """Read `NNN.npz` files, or the database's own `NNN/nm-01/090/*.png` folders. Absent people are skipped."""
    names = [f"{number:03}" for number in people]
    recordings: list[Recording] = []
    for name in names:
        packed = folder / f"{name}.npz"
        recordings += _read_packed(packed) if packed.exists() else _read_folders(folder / name)
    if not recordings:
        raise GaitError(
            f"{folder} holds none of CASIA-B's people {names[0]} to {names[-1]}: "
            f"expected {names[0]}.npz or {names[0]}/nm-01/090/ in it"
        )
    return recordings


def _read_packed(path: Path) -> list[Recording]:
    try:
        with np.load(path) as walks:
            recordings = [Recording(path.stem, key[:5], int(key[6:]), walks[key]) for key in sorted(walks)]
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise GaitError(f"{path} is not a readable file of packed CASIA-B walks") from error
    return [recording for recording in recordings if len(recording.packed)]


def _read_folders(person: Path) -> Iterator[Recording]:
    for view in sorted(person.glob("??-[0-9][0-9]/[0-9][0-9][0-9]")):
        masks = [frame.luma for frame in read_frames(view)] if any(view.glob("*.png")) else []
        silhouettes = [align(mask).silhouette for mask in masks if (mask > 127).sum() >= SMALLEST_BODY]
        if silhouettes:
            packed = np.packbits(np.reshape(silhouettes, (-1, SIZE, SIZE)), axis=2)
            yield Recording(person.name, view.parent.name, int(view.name), packed)
