import os
from pathlib import Path

import pytest
from hypothesis import settings

from gaitlab.enrolment.enrol import enrol_folder
from gaitnode.gallery.file import save
from tests.support.broker import Mosquitto
from tests.support.needs import missing
from tests.support.site import ENROLLED, film

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of research data sets."""
    folder = os.environ.get("GAIT_DATA")
    if not folder or not Path(folder).is_dir():
        missing("the research data; set GAIT_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    """A folder of synthetic people, each with one clip in either direction."""
    folder = tmp_path_factory.mktemp("people")
    for name in ENROLLED:
        film(folder / name / "right.mp4", name, seed=1)
        film(folder / name / "left.mp4", name, seed=2, heading="left")
    return folder


@pytest.fixture(scope="session")
def site_gallery(people, tmp_path_factory):
    """The path of their gallery; copy it before changing it."""
    path = tmp_path_factory.mktemp("gallery") / "site.gallery"
    save(enrol_folder(people), path)
    return path


@pytest.fixture
def server(tmp_path):
    """A broker that is open to everyone, so that signatures alone keep a fleet safe."""
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto
