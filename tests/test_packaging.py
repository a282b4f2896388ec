import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv

import pytest
from packaging.requirements import Requirement

from gaitnode.network import DEFAULT_RUNTIME
from tests.support.needs import missing, program
from tests.support.site import film

OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
IMPORT_THE_NODE = """
import importlib, pkgutil, sys, gaitnode
from gaitnode.cues.models import Models

for module in pkgutil.walk_packages(gaitnode.__path__, "gaitnode."):
    if module.name != "gaitnode.__main__":
        importlib.import_module(module.name)
Models().cues
print(*sys.modules)
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def wheel(checkout, folder):
    python("-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, checkout)
    return next(folder.glob("*.whl"))


def git_url(checkout, _):
    program("git")
    if not (checkout / ".git").exists():
        missing("a git clone of the project")
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_enrols_and_recognises_without_the_checkout(source, pytestconfig, tmp_path):
    target = tmp_path / "installed"
    python("-m", "pip", "install", *OFFLINE, "--target", target, source(pytestconfig.rootpath, tmp_path))
    # -S skips the .pth file through which this environment sees the checkout; the dependencies are added by hand.
    path = os.pathsep.join([str(target), sysconfig.get_path("platlib")])
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}}
    film(tmp_path / "people/Bob/walks.mp4", "Bob", "Bob")
    film(tmp_path / "walk.mp4", "Bob", seed=3)
    python("-S", target / "bin/gaitlab", "enroll", "people", "-o", "site.gallery", **outside)
    said = python("-S", target / "bin/gaitnode", "identify", "--gallery", "site.gallery", "walk.mp4", **outside)
    assert ": Bob (" in said


def test_the_wheel_holds_every_model(pytestconfig, tmp_path):
    listing = python("-m", "zipfile", "--list", wheel(pytestconfig.rootpath, tmp_path)).split()
    models = {f"gaitmodels/{path.name}" for path in pytestconfig.rootpath.glob("models/gaitmodels/*.*")}
    assert "gaitmodels/embedding.onnx" in models
    assert models <= set(listing)


def test_the_node_imports_nothing_of_the_workstation():
    imported = {name.partition(".")[0] for name in python("-c", IMPORT_THE_NODE).split()}
    used, unused = ("ai_edge_litert", "onnxruntime")[:: 1 if DEFAULT_RUNTIME == "litert" else -1]
    assert {used, "paho"} <= imported
    assert not imported & {"amqtt", "gaitlab", "jinja2", "matplotlib", unused, "scipy", "sklearn", "torch"}


@pytest.mark.parametrize(
    ("system", "machine", "version", "litert"),
    [
        ("linux", "aarch64", "3.13", True),
        ("linux", "x86_64", "3.11", True),
        ("darwin", "arm64", "3.14", True),
        ("darwin", "x86_64", "3.12", False),
        ("linux", "x86_64", "3.15", False),
    ],
)
def test_litert_is_required_only_where_it_has_a_wheel(system, machine, version, litert, pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    there = {"sys_platform": system, "platform_machine": machine, "python_version": version}
    needs = [
        need for need in map(Requirement, project["dependencies"]) if not need.marker or need.marker.evaluate(there)
    ]
    assert ("ai-edge-litert" in {need.name for need in needs}) == litert


def test_the_launcher_installs_once_and_again_after_its_folder_moves(pytestconfig, tmp_path, monkeypatch):
    installs = []
    monkeypatch.setattr(venv, "create", lambda folder, **_: folder.mkdir(exist_ok=True))
    monkeypatch.setattr(subprocess, "call", lambda _, cwd: installs.append(cwd.name))
    (folder := tmp_path / "here").mkdir()
    for name in ("run.py", "pyproject.toml"):
        shutil.copy(pytestconfig.rootpath / name, folder)
    for place in ("here", "here", "there"):
        folder = folder.rename(tmp_path / place)
        runpy.run_path(str(folder / "run.py"))["install"]("lab")
    assert installs == ["here", "there"]
