import json
import shutil

import numpy as np
import pytest

from gaitlab.demo.walkers import write_video
from gaitnode.gallery.file import load
from gaitnode.video.frame import Frame
from tests.support.site import command, film, identify, refusal

ODD_NAME = "Zoë [bold]O'Neil, #1 + 李"


def empty_room(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, (Frame(i / 25, np.full((120, 160), 128, np.uint8)) for i in range(60)))


def test_enrol_identify_and_edit(people, tmp_path):
    folder, gallery = tmp_path / "people", tmp_path / "site.gallery"
    folder.mkdir()
    (folder / ODD_NAME).symlink_to(people / "Bob")
    (folder / "Alice").symlink_to(people / "Alice")
    (folder / "Thumbs.db").write_text("stray")
    done = command("gaitlab", "enroll", folder, "-o", gallery)
    assert f"{ODD_NAME}: left.mp4: 1 walk" in done.stderr
    clip = film(tmp_path / "visit.mp4", "Bob", "Carol", seed=9)
    assert [(e["identity"], e["source"]) for e in identify(gallery, clip)] == [(ODD_NAME, str(clip)), (None, str(clip))]

    assert command("gaitlab", "gallery", "add", gallery, "Carol", people / "Carol").returncode == 0
    assert command("gaitlab", "gallery", "remove", gallery, ODD_NAME).returncode == 0
    shown = json.loads(command("gaitlab", "gallery", "show", gallery, "--json").stdout)
    assert [(person["name"], person["walks"]) for person in shown["people"]] == [("Alice", 2), ("Carol", 2)]
    assert [event["identity"] for event in identify(gallery, clip)] == [None, "Carol"]
    assert "is not in" in refusal(command("gaitlab", "gallery", "remove", gallery, "Nobody"))


def test_a_misfiled_clip_and_a_double_are_pointed_out(people, site_gallery, tmp_path):
    gallery = shutil.copy(site_gallery, tmp_path)
    misfiled = film(tmp_path / "oops.mp4", "Bob", seed=5)
    assert "clip oops.mp4 looks like Bob" in command("gaitlab", "gallery", "add", gallery, "Alice", misfiled).stderr
    twin = [film(tmp_path / f"{seed}.mp4", "Carol", seed=seed) for seed in (5, 6)]
    assert "Twin and Carol look alike" in command("gaitlab", "gallery", "add", gallery, "Twin", *twin).stderr


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda folder: folder.rmdir(), "No such file"),
        (lambda folder: None, "holds no people"),
        (lambda folder: empty_room(folder / "a.mp4"), "did you mean"),
        (lambda folder: empty_room(folder / "inner" / "Alice" / "a.mp4"), "inner?"),
        (lambda folder: empty_room(folder / "Alice" / "a.mp4"), "no usable walk of Alice"),
        (lambda folder: (folder / "Al").mkdir() or (folder / "Al" / "a.mp4").write_text("x"), "not a video"),
    ],
)
def test_a_failed_enrolment_says_why_and_keeps_the_old_gallery(site_gallery, tmp_path, prepare, message):
    (folder := tmp_path / "people").mkdir()
    prepare(folder)
    gallery = shutil.copy(site_gallery, tmp_path / "old.gallery")
    assert message in refusal(command("gaitlab", "enroll", folder, "-o", gallery))
    assert load(gallery) == load(site_gallery)


def test_someone_without_a_walk_is_reported_and_left_out_but_never_lost(people, site_gallery, tmp_path):
    empty_room(tmp_path / "people" / "Alice" / "a.mp4")
    (tmp_path / "people" / "Bob").symlink_to(people / "Bob")
    done = command("gaitlab", "enroll", tmp_path / "people", "-o", tmp_path / "new.gallery")
    assert "NOT ENROLLED, for lack of a usable walk: Alice" in done.stderr
    assert load(tmp_path / "new.gallery").people == ["Bob"]
    old = shutil.copy(site_gallery, tmp_path / "old.gallery")
    assert "no usable walk of Alice" in refusal(command("gaitlab", "enroll", tmp_path / "people", "-o", old))


def test_enrolling_does_not_overwrite_another_kind_of_file(people, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("my notes")
    assert "not a gallery" in refusal(command("gaitlab", "enroll", people, "-o", notes))
    assert notes.read_text() == "my notes"


def test_identify_names_a_bad_gallery_or_clip_and_still_reads_the_rest(people, site_gallery, tmp_path):
    clip = people / "Bob" / "left.mp4"
    (damaged := tmp_path / "cut.gallery").write_bytes(site_gallery.read_bytes()[:-9])
    assert "cut.gallery is damaged" in refusal(command("gaitnode", "identify", "--gallery", damaged, clip))
    done = command("gaitnode", "identify", "--gallery", site_gallery, tmp_path / "absent.mp4", clip)
    assert "absent.mp4" in refusal(done)
    assert "Bob" in done.stdout.rpartition(" s: ")[2]
