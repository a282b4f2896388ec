import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import chain, permutations
from pathlib import Path

import numpy as np
import pytest

import gaitlab.enrolment.enrol
import gaitmodels
import gaitnode.gallery.file
from gaitlab.cli import gallery as gallery_cli
from gaitlab.enrolment.audit import looks_like_another
from gaitlab.enrolment.editing import at_stake, locked
from gaitlab.enrolment.enrol import Reading, enrol, find_people, read_clips
from gaitlab.own_models import chosen_models
from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode.cues.models import Models
from gaitnode.errors import GaitError
from gaitnode.gallery.file import load, save
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.video.frame import Frame
from tests.gallery.test_format_1 import OWN_MODELS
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


def test_an_edit_made_while_clips_are_read_is_not_lost(people, site_gallery, tmp_path, monkeypatch):
    gallery, read_frames = tmp_path / "site.gallery", gaitlab.enrolment.enrol.read_frames
    save(load(site_gallery).without("Carol"), gallery)

    def after_a_removal(*arguments):
        gallery_cli.remove(gallery, "Bob")
        return read_frames(*arguments)

    monkeypatch.setattr(gaitlab.enrolment.enrol, "read_frames", after_a_removal)
    gallery_cli.add(gallery, "Carol", [people / "Carol" / "left.mp4"])
    assert load(gallery).people == ["Alice", "Carol"]


@pytest.mark.parametrize(
    ("edit", "left"),
    [
        (["remove", "Bob"], ["Carol"]),
        (["add", "Dan", "Bob/left.mp4"], ["Bob", "Carol", "Dan"]),
        (["refresh"], ["Bob", "Carol"]),
    ],
)
def test_an_edit_waits_for_another_and_builds_on_it(people, site_gallery, tmp_path, edit, left):
    gallery = Path(shutil.copy(site_gallery, tmp_path))
    (link := tmp_path / "link").symlink_to(gallery)
    line = [Path(sys.executable).with_name("gaitlab"), "gallery", edit[0], link, *edit[1:]]
    with locked(gallery):
        process = subprocess.Popen(line, stderr=subprocess.PIPE, text=True, cwd=people)
        waited = any("waiting for another command" in said for said in process.stderr)
        save(load(site_gallery).without("Alice"), gallery)
    process.communicate()
    assert (waited, process.returncode, load(gallery).people) == (True, 0, left)


def test_an_edit_made_while_enroll_reads_its_clips_holds(people, tmp_path, monkeypatch):
    gallery, read_clips = tmp_path / "site.gallery", gaitlab.enrolment.enrol.read_clips
    for name in ("Alice", "Bob"):
        (tmp_path / "people" / name).mkdir(parents=True)
        (tmp_path / "people" / name / "a.mp4").symlink_to(people / name / "left.mp4")
    gallery_cli.enroll(tmp_path / "people", gallery, camera="porch")
    gallery_cli.add(gallery, "Carol", [people / "Carol" / "left.mp4"], camera="hall")

    def after_a_removal(*arguments):
        gallery_cli.remove(gallery, "Bob")
        return read_clips(*arguments)

    monkeypatch.setattr(gaitlab.enrolment.enrol, "read_clips", after_a_removal)
    gallery_cli.enroll(tmp_path / "people", gallery)
    assert [(walk.person, walk.camera) for walk in load(gallery).walks] == [("Alice", "porch"), ("Carol", "hall")]


def test_list_remove_rename_undo_and_erase_with_only_a_file(site_gallery, tmp_path, monkeypatch):
    gallery = shutil.copy(site_gallery, tmp_path).rpartition("/")[2]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GAITLAB_SITE", str(tmp_path / "no-site"))
    left, right = json.loads(command("gaitlab", "gallery", "walks", gallery, "Bob", "--json").stdout)
    assert (left["source"], left["vouched_by"], left["person_id"]) == ("left.mp4", "clip", right["person_id"])
    removal = command("gaitlab", "gallery", "remove", gallery, "Bob", "--walk", left["id"])
    assert removal.stderr == "removed from Bob: 1 walk from left.mp4\nTo take this back: gaitlab undo site.gallery\n"
    assert command("gaitlab", "gallery", "rename", gallery, "Bob", "Robert").stderr.startswith(
        "renamed Bob to Robert\n"
    )
    assert re.fullmatch(
        rf"{right['id']} .* Robert: [\d.]+ s right, from right.mp4\n",
        command("gaitlab", "gallery", "walks", gallery, "Robert").stdout,
    )
    assert command("gaitlab", "gallery", "erase", gallery, "Carol").returncode == 0
    assert command("gaitlab", "undo").stderr == "renamed Robert to Bob\n"
    assert command("gaitlab", "undo", gallery).stderr == "added to Bob: 1 walk from left.mp4\n"
    assert "no change to take back" in refusal(command("gaitlab", "undo"))
    assert load(gallery).walks == load(site_gallery).without("Carol").walks
    assert not (tmp_path / "no-site").exists()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda path: gallery_cli.remove(path, "Bob", ["123"]), "Bob has no walk 123"),
        (lambda path: gallery_cli.rename(path, "Bob", "Alice"), "already called Alice"),
        (lambda path: gallery_cli.rename(path, "Bob", " "), "is no name"),
        (lambda path: gallery_cli.rename(path, "Rob", "Robert"), "Rob is not in"),
        (lambda path: gallery_cli.erase(path, "Rob"), "Rob is neither in"),
        (lambda path: gallery_cli.add(path, "Rob", [Path("a.mp4")], camera="a/b"), "cannot be a camera's id"),
    ],
)
def test_a_mistaken_edit_says_why_and_changes_nothing(site_gallery, tmp_path, edit, message):
    gallery = Path(shutil.copy(site_gallery, tmp_path))
    with pytest.raises(GaitError, match=message):
        edit(gallery)
    assert gallery.read_bytes() == site_gallery.read_bytes()


def test_a_gallerys_own_models_stay_until_it_is_told_to_drop_them(people, tmp_path):
    gallery = Path(shutil.copy(OWN_MODELS, tmp_path))
    (tmp_path / "people").mkdir()
    (tmp_path / "people" / "Bob").symlink_to(people / "Bob")
    gallery_cli.enroll(tmp_path / "people", gallery)
    assert (load(gallery).people, load(gallery).models) == (["Alice", "Bob"], load(OWN_MODELS).models)
    gallery_cli.refresh(gallery, shipped=True)
    assert not load(gallery).models


def test_a_command_decodes_the_gallery_once(people, site_gallery, tmp_path, monkeypatch):
    gallery, origins, decode = Path(shutil.copy(site_gallery, tmp_path)), [], gaitnode.gallery.file.decode
    monkeypatch.setattr(gaitnode.gallery.file, "decode", lambda *given: origins.append(given[1]) or decode(*given))
    gallery_cli.add(gallery, "Dan", [people / "Bob" / "left.mp4"])
    gallery_cli.remove(gallery, "Alice")
    gallery_cli.erase(gallery, "Dan")
    assert origins.count(str(gallery)) == 3


def test_enrolling_mends_a_damaged_gallery_and_says_so(people, site_gallery, tmp_path, caplog):
    (gallery := tmp_path / "site.gallery").write_bytes(site_gallery.read_bytes()[:-1])
    (tmp_path / "people").mkdir()
    (tmp_path / "people" / "Bob").symlink_to(people / "Bob")
    gallery_cli.enroll(tmp_path / "people", gallery)
    assert (load(gallery).people, caplog.text.count("is damaged")) == (["Bob"], 1)


def test_a_clip_in_place_of_the_name_enrols_nobody(people, site_gallery):
    with pytest.raises(GaitError, match="put the person's name before the clips"):
        gallery_cli.add(site_gallery, str(people / "Bob" / "left.mp4"), [people / "Bob" / "right.mp4"])


def test_a_process_loads_the_models_once_for_all_its_clips(people, monkeypatch):
    files, read = [], gaitmodels.read
    monkeypatch.setattr(gaitmodels, "read", lambda name: files.append(name) or read(name))
    found = read_clips(
        [("Bob", people / "Bob" / "left.mp4")] * 2, {"verdict.json": read("verdict.json") + b" "}, Reading()
    )
    assert [len(clip.walks) for clip in found] == [1, 1]
    assert files.count("parts.npz") == files.count("actions.npz") == 1


def there_and_back(path, first, second):
    frames = chain(render([CAST[first]]), render([CAST[second]], seed=1, heading="left"))
    write_video(path, (Frame(index / 25, frame.luma) for index, frame in enumerate(frames)))
    return path


def test_a_doubted_walk_is_left_out_and_pointed_out_with_its_time(tmp_path, caplog, monkeypatch):
    clip, told = there_and_back(tmp_path / "hall.mp4", "Bob", "Bob"), []
    enrol(Gallery(), [("Bob", clip)], Reading(), tell=told.append)
    assert (told, caplog.messages) == (["Bob: hall.mp4: 2 walks"], [])
    monkeypatch.setattr("gaitlab.enrolment.enrol.looks_like_another", lambda *_: True)
    assert len(enrol(Gallery(), [("Bob", clip)], Reading()).walks) == 1
    (second,) = re.findall(r"hall\.mp4 may show more than one person.* walker at (\d+) s does", caplog.text)
    assert 1 <= int(second) - len(list(render([CAST["Bob"]]))) / 25 < 3


@pytest.mark.parametrize(
    ("size", "shown", "reason"),
    [((160, 48), slice(None), "too small"), ((320, 240), slice(60, 75), "too brief"), ((320, 240), slice(0), "nobody")],
)
@pytest.mark.parametrize("masks", [False, True])
def test_a_clip_without_a_walk_says_why(tmp_path, size, shown, reason, masks):
    pictures = [frame.luma for frame in render([CAST["Bob"]], size=size, masks=masks)]
    pictures = pictures[:1] * 60 + pictures[shown] + pictures[:1] * 10
    write_video(clip := tmp_path / "a.mp4", (Frame(index / 25, luma) for index, luma in enumerate(pictures)))
    (found,) = read_clips([("Bob", clip)], {}, Reading(masks))
    assert reason in found.summary()


def test_another_person_is_doubted_but_walking_back_or_another_view_is_not(data):
    clips = [(path.parent.name, path) for path in sorted(data.glob("kth/person0[1-6]/d1-a.mp4"))]
    found, models = list(read_clips(clips, {}, Reading())), Models()
    assert [(len(clip.walks), clip.doubted) for clip in found] == [(2, {})] * 6
    pairs = [(one.walks[1], other.walks[:1]) for one, other in permutations(found, 2)]
    assert np.mean([looks_like_another(walk, earlier, models) for walk, earlier in pairs]) > 0.6

    def head_on(enrolment):
        nearing = np.outer(np.linspace(1, 2, enrolment.frames), [0, 0, 30, 100])
        return Enrolment.of(enrolment.person, "", "", replace(enrolment.walk(), boxes=nearing))

    assert not any(looks_like_another(head_on(walk), earlier, models) for walk, earlier in pairs[:5])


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
        (lambda folder: None, "holds no person's clips"),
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


def layout(folder, *files):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
    return folder


def test_strays_are_skipped_and_two_spellings_are_one_person(tmp_path, caplog):
    strays = ["Zoë/._a.mp4", "Zoë/me.jpg", "Zoë/photos/1.jpg", "Zoë/@eaDir/a.mp4", "__MACOSX/a.mp4", "list.txt"]
    layout(tmp_path, "Zoë/a.mp4", "Zoe\u0308 /a.mp4", "Zoë/monday/b.mp4", *strays)
    assert [(name, clip.name) for name, clip in find_people(tmp_path)] == [("Zoë", "a.mp4")] * 2
    (note,) = caplog.messages
    assert "monday are not used" in note


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["site/Al/a.mp4", "site/Al/me.jpg"], r"did you mean .*site\?"),
        ([f"site/Al/take/{i}.png" for i in range(9)], r"did you mean .*site\?"),
        ([f"Al/{i}.png" for i in range(9)], "move the frames into a folder such as .*Al/take1"),
    ],
)
def test_a_folder_one_level_off_gets_the_right_hint(tmp_path, files, message):
    with pytest.raises(GaitError, match=message):
        find_people(layout(tmp_path, *files))


def test_a_broken_link_is_not_passed_over(tmp_path):
    (layout(tmp_path, "Al/a.mp4") / "Al" / "take").symlink_to("gone")
    assert [clip.name for _, clip in find_people(tmp_path)] == ["a.mp4", "take"]
    (tmp_path / "J. Doe").symlink_to("gone")
    with pytest.raises(GaitError, match="Doe is a link to nothing"):
        find_people(tmp_path)


def test_a_special_file_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(GaitError, match="give a file name"):
        at_stake(tmp_path / "pipe")


@pytest.mark.parametrize("content", [b"", b"junk", b"{}", b"[]"])
@pytest.mark.parametrize("name", ["verdict.json", "refiner.onnx", "embedding.onnx", "actions.npz", "parts.npz"])
def test_damaged_models_never_enter_a_gallery(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GaitError, match=r"cannot use the models"):
        chosen_models(tmp_path)


def test_cues_enter_a_gallery_only_with_their_calibration(tmp_path):
    with np.load(io.BytesIO(gaitmodels.read("parts.npz"))) as shipped:
        np.savez(tmp_path / "parts.npz", **{**shipped, "means": shipped["means"] + 0.1})
    with pytest.raises(GaitError, match="not calibrated"):
        chosen_models(tmp_path)
    (tmp_path / "parts.npz").write_bytes(gaitmodels.read("parts.npz"))
    assert len(chosen_models(tmp_path)) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse such names")
def test_neither_file_names_nor_the_terminal_need_be_utf8(people, tmp_path, monkeypatch):
    (folder := tmp_path / "people" / "李").mkdir(parents=True)
    (clip := folder / os.fsdecode(b"caf\xe9.mp4")).symlink_to(people / "Bob" / "left.mp4")
    gallery = tmp_path / "site.gallery"
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    assert "added \\u674e: 1 walk" in command("gaitlab", "enroll", folder.parent, "-o", gallery).stderr
    assert [event["identity"] for event in identify(gallery, clip)] == ["李"]
    assert "\\u674e (confidence" in command("gaitnode", "identify", "--gallery", gallery, clip).stdout
    assert "\\u674e: 1 from caf" in command("gaitlab", "gallery", "show", gallery).stdout


def test_identify_explains_a_wrong_option_once(people, site_gallery):
    start, clip = ("gaitnode", "identify", "--gallery", site_gallery), people / "Bob" / "left.mp4"
    assert "from 1 to 1000" in refusal(command(*start, "--fps", 0.04, clip, clip))
    assert "--masks is only for" in command(*start, "--masks", clip).stderr


def test_a_reader_that_leaves_early_causes_no_complaint(people, site_gallery):
    line = [sys.executable, "-m", "gaitnode", "identify", "--gallery", site_gallery, people / "Bob" / "left.mp4"]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_ends_an_enrolment_quietly_and_keeps_the_old_gallery(people, site_gallery, tmp_path):
    (folder := tmp_path / "people" / "Bob").mkdir(parents=True)
    for number in range(200):
        (folder / f"{number}.mp4").symlink_to(people / "Bob" / "left.mp4")
    gallery = shutil.copy(site_gallery, tmp_path / "old.gallery")
    program = "import os; os.cpu_count = lambda: 2; from gaitlab.cli import main; main()"
    line = [sys.executable, "-c", program, "enroll", folder.parent, "-o", gallery]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        for _ in range(4):
            process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert load(gallery) == load(site_gallery)


def test_a_cameras_url_in_place_of_a_clip_is_refused_without_its_password(site_gallery, tmp_path):
    url = "rtsp://admin:hunter2@camera.invalid/stream"
    for arguments in (("gaitnode", "identify", "--gallery", site_gallery), ("gaitlab", "inspect", "-o", tmp_path)):
        assert "cannot read rtsp://admin@camera.invalid/stream:" in refusal(command(*arguments, url))
