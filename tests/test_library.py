import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2

import gaitnode
from gaitlab.synthetic.walkers import CAST, render
from tests.support.site import film

MANUAL = (Path(__file__).parents[1] / "docs" / "library.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_the_examples_in_the_manual_do_what_it_says(site_gallery, tmp_path, monkeypatch, capsys):
    shutil.copy(site_gallery, tmp_path / "site.gallery")
    film(tmp_path / "hall.mp4", "Alice", "Erin", seed=9)
    monkeypatch.chdir(tmp_path)
    program = {}
    exec("\n".join(blocks("python")), program)
    assert [capsys.readouterr().out] == blocks("text")

    pictures = ((1000 + f.time, cv2.cvtColor(f.luma, cv2.COLOR_GRAY2BGR)) for f in render([CAST["Bob"]], seed=9))
    assert [event.identity for picture in pictures for event in program["on_picture"](*picture)] == ["Bob"]


def test_the_package_offers_its_names_and_loads_them_only_when_asked():
    assert [getattr(gaitnode, name).__name__ for name in gaitnode.__all__] == gaitnode.__all__
    code = "import sys, gaitnode.cli, gaitlab.cli; print(*sys.modules)"
    assert not {"av", "cv2", "numpy"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
