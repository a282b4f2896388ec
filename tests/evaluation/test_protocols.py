import json
import re

import numpy as np
import pytest

from gaitlab.enrolment.enrol import Reading
from gaitlab.evaluation.run import report_on
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from tests.support.pages import Page
from tests.support.site import command


def small_casia(data, folder, views):
    """Three of the people whom the models were trained on, under the numbers of test people."""
    for number in (1, 2, 3):
        with np.load(data / "casia-b" / f"{number:03}.npz") as walks:
            np.savez(folder / f"{74 + number:03}.npz", **{key: walks[key] for key in walks if int(key[6:]) in views})
    return folder


def test_casia_b_gives_closed_and_open_set_figures(data, tmp_path):
    page = tmp_path / "report.html"
    done = command("gaitlab", "evaluate", small_casia(data, tmp_path, (54, 90)), "--json", "-o", page)
    report = json.loads(done.stdout)
    assert report["people"] == 3
    assert report["side_view"]["all"]["normal"] == 100
    assert report["parts"]["adaptive, two smallest"] == report["side_view"]["parts"]
    assert list(report["cross_view"]) == ["all", "eigengait", "parts", "covariance", "embedding"]

    settings = report["open_set"]["settings"]
    assert [(setting["people"], setting["same_view"]) for setting in settings] == [(1, True), (1, False)]
    assert {share["total"] for setting in settings for share in setting["names"].values()} == {3 * 2 * 6}
    assert settings[0]["names"]["named"]["count"] > settings[0]["names"]["strangers"]["count"]
    *bands, _likely, named = report["open_set"]["confidence"]
    assert sum(band["right"]["total"] for band in bands) == 4 * 3 * 2 * 6
    assert bands[0]["right"]["percent"] < 50 < named["right"]["percent"]
    assert "Rank-1 across views" in Page(page).text


def test_casia_b_without_its_side_view_is_refused(data, tmp_path):
    with pytest.raises(GaitError, match="view 090"):
        report_on(small_casia(data, tmp_path, (18,)), Models(), Reading())


def test_weizmann_is_known_by_its_file(data):
    printed = command("gaitlab", "evaluate", data / "weizmann" / "original_masks.mat").stdout
    segments = [float(share) for share in re.findall(r"^one (?:video|person)\D+([\d.]+)", printed, re.MULTILINE)]
    assert len(segments) == 4
    assert min(segments) > 90
