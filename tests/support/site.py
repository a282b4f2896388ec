"""A small site of synthetic walkers, and the two commands as users run them."""

import json
import subprocess
import sys
from pathlib import Path

from gaitlab.synthetic.walkers import CAST, render, write_video

ENROLLED = ("Alice", "Bob", "Carol")


def film(path, *names, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, render([CAST[name] for name in names], **options))
    return path


def command(name, *arguments):
    program = Path(sys.executable).with_name(name)
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=False)


def identify(gallery, *arguments):
    done = command("gaitnode", "identify", "--json", "--gallery", gallery, *arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def refusal(done):
    """The one message of a command that failed as it should."""
    assert done.returncode == 1, done.stderr
    assert "Traceback" not in done.stderr
    (message,) = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    return message
