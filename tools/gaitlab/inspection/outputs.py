"""The files that `gaitlab inspect` writes."""

import csv
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from gaitlab.enrolment.enrol import Reading
from gaitlab.inspection.overlay import annotate, canvas_size
from gaitlab.inspection.survey import Present, Survey
from gaitlab.pages.render import data_uri, write_page
from gaitnode.arrays import Image
from gaitnode.cues.parts import PARTS
from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import Gallery
from gaitnode.refusal import REMEDIES, Refusal
from gaitnode.video.frame import Frame

PAGE, VIDEO, MASKS, TRACKS = "index.html", "annotated.mp4", "masks", "tracks.txt"
PAGE_MARK = "gaitnode · inspection".encode()  # its heading
TICK = Fraction(1, 90000)  # of the video's timestamps, which are the clip's own
SNAPSHOT_WIDTH = 480


def inspect_clip(clip: Path, folder: Path, gallery: Gallery, reading: Reading, *, dump: bool) -> Survey:
    _check_folder(folder, clip, dump=dump)
    survey = Survey(clip, gallery, reading)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as draft:  # an interrupted run leaves the last one whole
        _write(Path(draft), survey, clip, gallery, dump=dump)
        _move(Path(draft), folder)
    return survey


def _check_folder(folder: Path, clip: Path, *, dump: bool) -> None:
    """Only the files of an earlier inspection are replaced. It is known by its page, and its dump by being whole."""
    if folder.exists() and not folder.is_dir():
        raise GaitError(f"{folder} is a file; give -o a folder")
    inspected = (folder / PAGE).is_file() and PAGE_MARK in (folder / PAGE).read_bytes()
    dumped = inspected and (folder / MASKS).is_dir() and (folder / TRACKS).is_file()
    replaceable = dict.fromkeys([PAGE, VIDEO], inspected) | dict.fromkeys([MASKS, TRACKS] if dump else [], dumped)
    for name, is_ours in replaceable.items():
        if (path := folder / name).exists() and (not is_ours or path.resolve() == clip.resolve()):
            raise GaitError(f"{path} would be overwritten; give -o another folder")


def _write(folder: Path, survey: Survey, clip: Path, gallery: Gallery, *, dump: bool) -> None:
    scenes = survey.replay()
    first = next(scenes)
    size, snapshots = canvas_size(first[0].luma.shape), {}
    scenes = chain([first], scenes)
    with _video(folder / VIDEO, size, (survey.frames - 1) / (survey.seconds or 1)) as show:
        for frame, present in _dumping(scenes, folder) if dump else scenes:
            show(frame.time, annotate(frame, present, size))
            for account, cutout in present:
                if account.pictures and account.number not in snapshots and frame.time >= account.telling_moment:
                    snapshots[account.number] = _snapshot(annotate(frame, [(account, cutout)], size))
    write_page(
        folder / PAGE,
        "inspect.html",
        clip=clip,
        survey=survey,
        gallery=gallery,
        snapshots=snapshots,
        video=VIDEO,
        parts=PARTS,
        nobody_seen=REMEDIES[Refusal.NOBODY],
    )


def _move(draft: Path, folder: Path) -> None:
    if (draft / MASKS).exists():
        (folder / MASKS).mkdir(0o700, exist_ok=True)
        for stale in (folder / MASKS).glob("[0-9]" * 6 + ".png"):
            stale.unlink()
    for path in list(draft.rglob("*.*")):
        path.chmod(0o600)  # they show people; until now the draft's folder has hidden them
        shutil.move(path, folder / path.relative_to(draft))


@contextmanager
def _video(path: Path, size: tuple[int, int], fps: float) -> Iterator[Callable[[float, Image], None]]:
    with path.open("w+b") as file, av.open(file, "w", "mp4") as container:
        rate = Fraction(max(fps, 1)).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast"}, time_base=TICK)
        stream.codec_context.width, stream.codec_context.height = size

        def show(time: float, canvas: Image) -> None:
            picture = av.VideoFrame.from_ndarray(canvas, "bgr24")
            picture.pts, picture.time_base = round(time / TICK), TICK
            container.mux(stream.encode(picture))

        yield show
        container.mux(stream.encode())


def _dumping(scenes: Iterator[tuple[Frame, Present]], folder: Path) -> Iterator[tuple[Frame, Present]]:
    """Pass the scenes on, writing each one's mask and its lines of MOT, which counts frames and pixels from 1."""
    (folder / MASKS).mkdir()
    with (folder / TRACKS).open("w") as tracks:
        lines = csv.writer(tracks, lineterminator="\n")
        for number, (frame, present) in enumerate(scenes, 1):
            everyone = np.zeros(frame.luma.shape, np.uint8)
            for account, cutout in present:
                everyone[cutout.window] |= cutout.mask
                if cutout.fault != Refusal.OVERLAP:
                    box = cutout.left + 1, cutout.top + 1, *cutout.mask.shape[::-1]
                    lines.writerow([number, account.number, *box, 1, -1, -1, -1])
            cv2.imencode(".png", everyone)[1].tofile(folder / MASKS / f"{number:06}.png")
            yield frame, present


def _snapshot(canvas: Image) -> str:
    zoom = SNAPSHOT_WIDTH / max(canvas.shape)
    return data_uri(np.asarray(cv2.resize(canvas, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)), "jpeg")
