import json

import pytest
from typer.testing import CliRunner

from gaitlab.cli import app
from tests.support.site import command, film, refusal


@pytest.fixture
def gaitlab(tmp_path):
    def run(*arguments, fails=None):
        done = CliRunner().invoke(app, [*map(str, arguments), "--site", str(tmp_path / "site")])
        assert fails in str(done.exception) if fails else done.exit_code == 0, done.exception
        return done.stdout

    return run


def test_from_recordings_to_a_name_and_back(gaitlab, tmp_path):
    for seed, name in enumerate(["Alice", "Bob", "Alice", "Alice"]):
        film(tmp_path / ("week" if seed < 3 else "later") / f"{seed}.mp4", name, seed=seed, size=(200, 150), fps=15)
    options = "import", "--camera", "hall", "--json", "--at"
    events = list(map(json.loads, gaitlab(*options, "2026-05-01T08:00Z", tmp_path / "week").splitlines()))
    assert [event["source"] for event in events] == [str(tmp_path / f"week/{seed}.mp4") for seed in range(3)]
    assert "2026-05-01T08:00:01" < events[0]["time"] < events[1]["time"] < events[2]["time"] < "2026-05-01T08:01"
    gaitlab(*options, "2026-05-01T08:00Z", tmp_path / "week/0.mp4")
    assert len(gaitlab("history", "--json").splitlines()) == 3
    alice, _ = json.loads(gaitlab("review", "--json"))
    assert alice["walks"] == [events[0]["id"], events[2]["id"]]
    assert "2.mp4 at" in gaitlab("review", "show", alice["id"])
    gaitlab("review", "name", alice["id"], "Alice")
    assert json.loads(gaitlab(*options, "2026-05-02T08:00Z", tmp_path / "later"))["identity"] == "Alice"
    assert len(gaitlab("history", "--person", "Alice", "--since", "2026-05-01T08:00Z", "--csv").splitlines()) == 4
    assert "removed Alice: 3 walks" in gaitlab("undo")
    assert len(json.loads(gaitlab("review", "--json"))[0]["walks"]) == 3
    (tmp_path / "broken.mp4").write_text("no video")
    gaitlab(*options, "2026-05-03", tmp_path / "broken.mp4", tmp_path / "week/1.mp4", fails="is not a video")
    assert len(gaitlab("history", "--json", "--since", "2026-05-02T12:00Z").splitlines()) >= 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("import", "--camera", "hall", "absent.mp4"), "there is no clip absent.mp4"),
        (("import", "--camera", "a/b", "."), "a camera's id"),
        (("import", "--camera", "hall", "--at", "noon", "."), "--at takes a time"),
        (("history", "--since", "0001-01-01"), "--since takes a time"),
        (("history", "--csv", "--json"), "not both"),
        (("review",), "there is no site"),
        (("review", "--site", "elsewhere", "stranger", "1"), "put --site after"),
    ],
)
def test_bad_input_is_named_and_makes_no_site(gaitlab, tmp_path, arguments, cause):
    gaitlab(*arguments, fails=cause)
    assert not (tmp_path / "site").exists()


def test_a_damaged_database_gets_one_message(home):
    home.hub.database.path.write_bytes(b"not a database" * 100)
    assert "hub.sqlite" in refusal(command("gaitlab", "history", "--site", home.folder))


def test_review_without_any_argument_lists_the_groups(gaitlab, tmp_path):
    gaitlab("import", "--camera", "hall", film(tmp_path / "a.mp4", "Alice", size=(200, 150), fps=15))
    done = CliRunner().invoke(app, ["review"], env={"GAITLAB_SITE": str(tmp_path / "site")})
    assert done.exit_code == 0
    assert "hall" in done.stdout
