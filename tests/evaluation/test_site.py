import json
import shutil

import numpy as np
import pytest

from gaitlab.enrolment.enrol import Reading
from gaitlab.evaluation.advice import advise
from gaitlab.evaluation.run import report_on
from gaitlab.evaluation.site import evaluate_site
from gaitlab.synthetic.walkers import write_video
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.video.frame import Frame
from tests.support.pages import MARKUP_NAME, Page
from tests.support.site import command, film

MASKS = Reading(masks=True)


def site(folder, **clips):
    """Silhouettes of each folder's walkers, one a clip."""
    for place, (name, walkers) in enumerate(clips.items()):
        for take, walker in enumerate(walkers):
            film(folder / name / f"{take}.mp4", walker, seed=10 * place + take, masks=True, size=(240, 180))
    return folder


def darkness(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, (Frame(i / 25, np.zeros((40, 40), np.uint8)) for i in range(5)))


def test_a_site_gets_figures_advice_and_a_page(tmp_path):
    people = site(tmp_path / "people", Alice=["Alice"] * 2, Carol=["Carol"], **{MARKUP_NAME: ["Bob"] * 2})
    darkness(people / "Dave" / "dark.mp4")
    done = command("gaitlab", "evaluate", people, "--masks", "--json", "-o", tmp_path / "report.html")
    report = json.loads(done.stdout)
    assert list(report["cues"]) == ["all", "eigengait", "parts", "covariance", "embedding"]
    fused = report["cues"]["all"]
    counts = {name: (share["count"], share["total"]) for name, share in fused["names"].items()}
    assert counts == {"named": (4, 4), "confused": (0, 4), "strangers": (0, 5)}
    assert (fused["rank_one"]["percent"], fused["missed"]["count"], fused["missed"]["total"]) == (100, 1, 6)
    assert [share["total"] for share in report["published"].values()] == [4, 4]
    assert report["alarms"]["enrolled"]["count"] == 0
    for figure in ("named", "strangers"):
        curve = [names[figure]["count"] for names in report["open_set"].values()]
        assert curve == sorted(curve)

    page = Page(tmp_path / "report.html")
    for advice in ("Film Dave again", "second clip of Carol", "Dave/dark.mp4", "5 walks are too few"):
        assert advice in " ".join(report["advice"])
        assert advice in page.text
    assert MARKUP_NAME in page.text
    assert ("blink" in page.tags, page.tags.count("svg"), page.addresses) == (False, 2, set())


def test_a_misfiled_clip_shows_as_a_wrong_name(tmp_path):
    report = evaluate_site(site(tmp_path, Alice=["Alice", "Alice", "Bob"], Bob=["Bob", "Bob"]), Models(), MASKS)
    alice = report.people[0]
    assert (alice.ranked_first, alice.misnamed, alice.named_as_stranger) == ({"Alice": 2, "Bob": 1}, *[{"Bob": 1}] * 2)
    assert advise(report)[0].startswith("Alice was called Bob in 1 walk.")
    assert "Alice as Bob" in " ".join(advise(report))


def test_one_clip_and_its_copy_test_nothing_and_the_report_says_so(tmp_path):
    people = site(tmp_path / "people", **{MARKUP_NAME: ["Bob"]})
    shutil.copy(people / MARKUP_NAME / "0.mp4", people / MARKUP_NAME / "copy.mp4")
    printed = command("gaitlab", "evaluate", people, "--masks", "-o", tmp_path / "report.html").stdout
    assert f"second clip of {MARKUP_NAME}" in printed
    assert "second person" in printed
    assert Page(tmp_path / "report.html").text.count("could not be tested") == 3


@pytest.mark.parametrize(
    ("source", "page", "message"),
    [
        ("absent", None, "No such file"),
        ("absent.mat", None, "No such file"),
        ("people/Dave", None, "holds no person's clips"),
        ("people/Dave/dark.mp4", None, "is one file"),
        ("people", None, "no clip .* holds a usable walk"),
        ("people", "site.gallery", "cannot write the page"),
        ("people", "absent/report.html", "cannot write the page"),
    ],
)
def test_bad_input_is_named(tmp_path, source, page, message):
    darkness(tmp_path / "people" / "Dave" / "dark.mp4")
    with pytest.raises(GaitError, match=message):
        report_on(tmp_path / source, Models(), MASKS, page and tmp_path / page)
