"""The product's CPU cost beside its yardsticks, all in one run and on one thread.

    python -m benchmarks.speed DATA [GROUP...]

DATA is the folder of research data; a GROUP is a function here, such as `videos`.
Needs the `train` and `test` extras and Mosquitto; the live row also needs Debian's `motion`.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1", ORT_DISABLE_TELEMETRY="1")

import compileall
import csv
import json
import shutil
import statistics
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np

from benchmarks.yardsticks import DECODE, IMPORTS, OPENCV, Cost, measure, motion_daemon, repeat_clip, resnet9
from gaitlab.enrolment.enrol import Reading, enrol
from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode.gait.walk import Walk
from gaitnode.gallery.file import load, save
from gaitnode.gallery.gallery import MOST_PEOPLE, Gallery
from gaitnode.gallery.matcher import Matcher
from gaitnode.recognizer import Recognizer
from gaitnode.video.files import read_frames
from gaitnode.video.frame import Frame
from tests.support.broker import Mosquitto

Row = tuple[str, str, str]  # work, yardstick, result


def gaitnode(*arguments: object) -> Cost:
    return measure([Path(sys.executable).with_name("gaitnode"), *arguments])


def gaitlab(*arguments: object) -> Cost:
    return measure([Path(sys.executable).with_name("gaitlab"), *arguments])


def python(code: str, *arguments: object) -> Cost:
    return measure([sys.executable, "-c", code, *arguments])


def less(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f}x less" if ours < theirs else times(ours, theirs)


def times(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}x as much"


def median_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return statistics.median(once() for _ in range(15))


def crowd_of(gallery: Gallery, people: int) -> Gallery:
    """Four walks each, copied under other names: the cost does not depend on who they are."""
    walks = (gallery.walks[i % len(gallery.walks)] for i in range(4 * people))
    return Gallery(tuple(msgspec.structs.replace(walk, person=f"person {i // 4}") for i, walk in enumerate(walks)))


def videos(data: Path, work: Path, gallery: Path) -> Iterator[Row]:
    probes = sorted(data.glob("kth/*/d1-b.mp4"))
    large = [work / f"{clip.parent.name}.mp4" for clip in probes]
    for clip, target in zip(probes, large, strict=True):
        write_video(target, (Frame(f.time, cv2.resize(f.luma, (640, 480))) for f in read_frames(clip)))
    scenes = {name: [data / f"scenes/{name}.mp4"] for name in ("one-by-one", "pets-s2l1")}
    for name, clips in (*scenes.items(), ("KTH at 640x480", large)):
        ours = gaitnode("identify", "--json", "--gallery", gallery, *clips)
        events = [json.loads(line) for line in ours.output.splitlines()]
        right = sum(event["identity"] == Path(event["source"]).stem for event in events)
        note = f"; {right} of {len(events)} walks named rightly" if clips is large else ""
        yield f"{name}, video to verdicts", "OpenCV MOG2", less(ours.cpu, python(OPENCV, *clips).cpu) + note


def empty_scenes(work: Path, gallery: Path) -> Iterator[Row]:
    for size, seconds in (((640, 480), 400), ((1920, 1080), 100)):
        write_video(clip := work / "empty.mp4", render([], size=size))
        repeat_clip(clip, long := work / "long.mp4", seconds)
        ours = gaitnode("identify", "--gallery", gallery, long)
        yield f"an empty scene at {size[1]}p, {seconds} s", "decoding alone", times(ours.cpu, python(DECODE, long).cpu)


def daemons(data: Path, work: Path, gallery: Path) -> Iterator[Row]:
    """With a broker, as nodes are deployed."""

    def node(source: Path, people: Path) -> Cost:
        with Mosquitto(work) as broker:
            return gaitnode("run", "--source", source, "--gallery", people, "--broker", broker.url, "--state-dir", work)

    clip = data / "scenes/one-by-one.mp4"
    if shutil.which("motion"):
        ours = node(clip, gallery)
        yield "one-by-one, live", "the Motion daemon", times(ours.cpu, motion_daemon(clip, work, ours.wall).cpu)
    write_video(walkers := work / "720p.mp4", render([CAST["Alice"]], size=(1280, 720)))
    save(crowd_of(load(gallery), 100), hundred := work / "100.gallery")
    yield "peak memory at 720p with 100 people", "", f"{node(walkers, hundred).megabytes:.0f} MB"
    write_video(blink := work / "blink.mp4", list(render([]))[:2])
    start, imports = (
        min(run().cpu for _ in range(3)) for run in (lambda: node(blink, gallery), lambda: python(IMPORTS))
    )
    yield "start to the first frame", "importing the libraries", times(start, imports)


def matching(gallery: Gallery, work: Path) -> Iterator[Row]:
    matcher, silhouettes = Matcher(gallery), gallery.walks[0].walk().frames[:30]
    network, frames = resnet9(work), silhouettes[:, None, :, 10:54].astype(np.float32)
    yardstick = median_seconds(lambda: network(frames))
    describing = median_seconds(lambda: matcher.describe(Walk.of(silhouettes)))
    yield "describing 30 frames by the cues that count", "ResNet-9", less(describing, yardstick)
    for runtime in ("litert", "onnx"):
        cue = Matcher(gallery, runtime=runtime).models.cues["embedding"]
        embedding = median_seconds(lambda cue=cue: cue.describe(Walk.of(silhouettes)))
        yield f"the embedding alone, on {runtime}", "ResNet-9", less(embedding, yardstick)
    signature = matcher.describe(Walk.of(silhouettes))
    for people in (1000, MOST_PEOPLE):
        crowd = Matcher(crowd_of(gallery, people))
        ratio = times(median_seconds(lambda crowd=crowd: crowd.match(signature, 2)), describing)
        yield f"matching against {people} people", "describing the walk", ratio


def delay_of_a_name(data: Path, work: Path) -> Iterator[Row]:
    zipfile.ZipFile(data / "casia-a/frames.zip").extractall(work)
    rows = list(csv.DictReader((data / "casia-a/walks-hallway.csv").read_text().splitlines()))
    enrolled = [(row["person"], work / row["clip"]) for row in rows if row["role"] == "enrol"]
    matcher, delays = Matcher(enrol(Gallery(), enrolled, Reading(masks=True))), []
    for row in (row for row in rows if row["role"] != "enrol"):
        recognizer = Recognizer(matcher, masks=True)
        events = [(frame.time, event) for frame in read_frames(work / row["clip"]) for event in recognizer.feed(frame)]
        events += [(event.end + 1, event) for event in recognizer.finish()]  # a live node waits a second for more
        delays.append(next((at - event.start for at, event in events if event.identity == row["person"]), np.inf))
    yield "full entry to name, CASIA-A hallway", "", f"median {np.median(delays):.1f} s of video"


def commands(data: Path, work: Path) -> Iterator[Row]:
    """Wall time on all cores, for three people and for ten times as many."""
    sources = sorted(data.glob("kth/person*"))
    took: dict[str, list[float]] = {}
    for count in (3, 30):
        people, gallery = work / f"people-{count}", work / f"{count}.gallery"
        for number in range(count):
            (people / str(number)).mkdir(parents=True)
            for clip in sources[number % len(sources)].glob("d1-*"):
                (people / str(number) / clip.name).symlink_to(clip)
        write_video(clip := work / "visits.mp4", render([CAST["Bob"]] * (count // 3)))
        for name, arguments in {
            "enroll": (people, "-o", gallery),
            "gallery add": (gallery, "Bob", clip),
            "evaluate": (people,),
            "inspect": (clip, "-o", work / f"report-{count}", "--gallery", gallery),
            "--help": (),
        }.items():
            took.setdefault(name, []).append(gaitlab(*name.split(), *arguments).wall)
    for name, (small, large) in took.items():
        yield (
            f"`gaitlab {name}` on ten times the input",
            f"a small input ({small:.1f} s)",
            f"{large / small:.1f}x as long",
        )


def main(data: Path, only: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for package in ("edge", "tools"):  # as pip does on installing
            compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
        gallery = enrol(
            Gallery(), [(clip.parent.name, clip) for clip in sorted(data.glob("kth/*/d1-a.mp4"))], Reading()
        )
        save(gallery, saved := work / "kth.gallery")
        groups = (
            videos(data, work, saved),
            empty_scenes(work, saved),
            daemons(data, work, saved),
            matching(gallery, work),
            delay_of_a_name(data, work),
            commands(data, work),
        )
        print("| Work | Yardstick | Result |\n| --- | --- | --- |")
        for row in (row for group in groups if not only or group.__name__ in only for row in group):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
