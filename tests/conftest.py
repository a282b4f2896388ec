import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.needs import missing

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of research data sets."""
    folder = os.environ.get("GAIT_DATA")
    if not folder or not Path(folder).is_dir():
        missing("the research data; set GAIT_DATA to its folder")
    return Path(folder).resolve()
