"""Real nodes for tests: as a process, or on a thread with a camera that the test works by hand."""

import os
import queue
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from functools import cache

from gaitlab.synthetic.walkers import CAST, render
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, described
from gaitnode.node import daemon
from gaitnode.recognizer import Recognizer
from gaitnode.video.frame import Frame


@contextmanager
def node_process(*arguments, **environment):
    command = [sys.executable, "-m", "gaitnode", "run", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


class Stage:
    """In place of a `Camera`: it shows what it is told to, as fast as the node reads."""

    name, state, problem, dropped, frames, ended = "stage", "ok", None, 0, 0, False

    def __init__(self):
        self._waiting = queue.SimpleQueue()
        self._time = 0.0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def show(self, frames):
        start = self._time + 0.04
        for frame in frames:
            self._time = start + frame.time
            self._waiting.put(Frame(self._time, frame.luma))

    def walk(self, name, seed):
        self.show(render([CAST[name]], seed=seed))

    def read(self, timeout):
        try:
            frame = self._waiting.get(timeout=timeout)
        except queue.Empty:
            return None
        self.frames += frame is not None
        return frame

    def skip_to(self, wanted):
        pass

    def close(self):
        self.ended = True
        self._waiting.put(None)


@contextmanager
def serving(config, camera):
    stop = threading.Event()
    thread = threading.Thread(target=daemon.serve, args=(config, camera, stop, print), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def staged_node(config):
    stage = Stage()
    with serving(config, stage), closing(stage):
        yield stage


@cache
def _walks_of(name):
    outcomes, matcher = [], Matcher(Gallery())
    recognizer = Recognizer(matcher, subscribers=[outcomes.append])
    for frame in render([CAST[name]] * 2):
        recognizer.feed(frame)
    recognizer.finish()
    walks = [each.assessment.walk for each in outcomes if each.assessment and not each.assessment.flaw]
    assert walks
    return [described(Enrolment.of(name, "stage", "test", walk), matcher.models.cues) for walk in walks]


def cast_gallery(*names):
    """Of synthetic walkers."""
    return Gallery(tuple(walk for name in names for walk in _walks_of(name)))
