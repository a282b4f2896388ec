"""Make the README's animation from the demo's synthetic walkers: `python docs/make_demo.py`."""

import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from gaitlab.enrolment.enrol import Reading, enrol
from gaitlab.inspection.overlay import COLOURS, annotate
from gaitlab.inspection.survey import Survey
from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode.gallery.gallery import Gallery
from gaitnode.video.frame import Frame

ENROLLED, PASSING = ("Alice", "Bob", "Carol"), ("Alice", "Erin")
FILMED, SHOWN = (380, 200), (608, 320)
EVERY, FPS = 2, 12
NOISE = 14  # grey levels


def survey_of(folder: Path) -> Survey:
    takes = [(name, folder / f"{name}-{seed}.mp4", seed) for name in ENROLLED for seed in (0, 2)]
    for name, clip, seed in takes:
        write_video(clip, render([CAST[name]], seed=seed, size=FILMED))
    clips = [(name, clip) for name, clip, _ in takes]
    write_video(folder / "hall.mp4", render([CAST[name] for name in PASSING], seed=1, size=FILMED))
    return Survey(folder / "hall.mp4", enrol(Gallery(), clips, Reading()), Reading())


def write_gif(path: Path, survey: Survey) -> None:
    """A GIF stores what changes, so the room is held still against the camera's noise, and colours are few."""
    greys = [(level,) * 3 for level in (40, 80, 115, *range(136, 210, 6), 255)]
    blends = [(np.array(colour) + level) // 2 for colour in COLOURS.values() for level in (60, 255)]
    colours = np.array([*greys, *COLOURS.values(), *blends], np.float32)
    palette = np.zeros((256, 4), np.uint8)
    palette[: len(colours)] = np.insert(colours[:, ::-1], 0, 255, axis=1)
    room, pictures = None, []
    for number, (frame, present) in enumerate(survey.replay()):
        room = frame.luma if room is None else room
        if present and number % EVERY == 0:
            steady = np.where(cv2.absdiff(frame.luma, room) > NOISE, frame.luma, room)
            canvas = annotate(Frame(frame.time, steady), present, SHOWN)
            pictures.append(((colours**2).sum(1) - canvas @ (2 * colours.T)).argmin(2).astype(np.uint8))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("gif", FPS, width=SHOWN[0], height=SHOWN[1], pix_fmt="pal8")
        # The loop opens on a named walker, for readers who see only its first picture.
        for picture in np.roll(pictures, -round(0.3 * len(pictures)), axis=0):
            container.mux(stream.encode(av.VideoFrame.from_ndarray((picture, palette), "pal8")))  # type: ignore[arg-type]
        container.mux(stream.encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_gif(Path(__file__).with_name("demo.gif"), survey_of(Path(scratch)))
