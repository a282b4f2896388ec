from dataclasses import replace
from unittest.mock import Mock

import av
import cv2
import msgspec
import numpy as np
import pytest

from gaitlab.enrolment.enrol import Reading
from gaitlab.inspection.outputs import inspect_clip
from gaitlab.synthetic.walkers import CAST, render
from gaitnode.errors import GaitError
from gaitnode.gallery.file import load, save
from gaitnode.gallery.gallery import Gallery
from gaitnode.refusal import REMEDIES, Refusal
from tests.support.pages import MARKUP_NAME, Page
from tests.support.site import command, film, refusal

MASKS = Reading(masks=True)


def frames_in(folder, pictures):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures, 1):
        cv2.imwrite(str(folder / f"{number:06}.png"), picture)
    return folder


def dumped(folder):
    masks = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted((folder / "masks").iterdir())]
    lines = (folder / "tracks.txt").read_text().splitlines()
    return np.array(masks), [[int(field) for field in line.split(",")] for line in lines]


def silhouettes(name, **options):
    return np.array([frame.luma for frame in render([CAST[name]], masks=True, **options)])


def test_the_page_explains_each_walk_and_the_video_plays(site_gallery, tmp_path):
    gallery = load(site_gallery)
    walks = [msgspec.structs.replace(w, person=w.person.replace("Bob", MARKUP_NAME)) for w in gallery.walks]
    save(replace(gallery, walks=tuple(walks)), tmp_path / "odd.gallery")
    clip, out = film(tmp_path / "<blink>.mp4", "Bob", "Erin", seed=9), tmp_path / "new" / "look"
    done = command("gaitlab", "inspect", clip, "-o", out, "--gallery", tmp_path / "odd.gallery")
    assert f"known. {MARKUP_NAME} scored" in done.stdout, done.stderr
    assert sorted(path.name for path in out.iterdir()) == ["annotated.mp4", "index.html"]

    page = Page(out / "index.html")
    assert f"{MARKUP_NAME} scored" in page.text
    assert "blink" not in page.tags
    assert page.addresses == {"annotated.mp4"}
    assert "Nobody matched well enough" in page.text
    for panel in ("Silhouettes of one stride", "The bar is the period", "Gait energy image", "shins", "eigengait"):
        assert page.text.count(panel) == 2

    with av.open(out / "annotated.mp4") as video, av.open(clip) as original:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        shown = [(frame.time, np.ptp(frame.to_ndarray()[frame.height :]) > 30) for frame in video.decode()]
        assert [time for time, _ in shown] == pytest.approx([frame.time for frame in original.decode()])
    assert 0.4 < np.mean([coloured for _, coloured in shown]) < 0.8


def test_the_dump_fits_the_true_masks_in_skipped_frames_too(tmp_path):
    inspect_clip(film(tmp_path / "quick.mp4", "Bob", fps=60), tmp_path, Gallery(), Reading(), dump=True)
    masks, tracks = dumped(tmp_path)
    truth = silhouettes("Bob", fps=60)
    assert masks.shape == truth.shape
    assert set(np.unique(masks)) == {0, 255}
    whole = np.flatnonzero(truth.any((1, 2)) & ~truth[..., :20].any((1, 2)) & ~truth[..., -20:].any((1, 2)))
    assert min((masks[i] & truth[i]).sum() / (masks[i] | truth[i]).sum() for i in whole) > 0.7
    assert [line[0] - 1 for line in tracks if line[0] - 1 in whole] == list(whole)
    assert "fit to enrol" in Page(tmp_path / "index.html").text


def test_silhouettes_come_back_pixel_for_pixel_with_boxes_counted_from_one(tmp_path):
    truth = silhouettes("Bob", size=(213, 121))
    inspect_clip(frames_in(tmp_path / "in", truth), tmp_path, Gallery(), MASKS, dump=True)
    masks, tracks = dumped(tmp_path)
    whole = np.flatnonzero(truth.any((1, 2)) & ~truth[..., [0, -1]].any((1, 2)))
    assert np.array_equal(masks[whole], truth[whole])
    lines = {line[0]: line[2:] for line in tracks}
    for index in whole:
        left, top, width, height = cv2.boundingRect(truth[index])
        assert lines[index + 1] == [left + 1, top + 1, width, height, 1, -1, -1, -1]


def test_frames_where_people_overlap_have_masks_but_no_boxes(tmp_path):
    one, other = silhouettes("Bob"), silhouettes("Alice", heading="left")
    one, other = one[: len(other)], other[: len(one)]
    inspect_clip(frames_in(tmp_path / "in", one | other), tmp_path, Gallery(), MASKS, dump=True)
    masks, tracks = dumped(tmp_path)
    crossing = int((one & other).sum((1, 2)).argmax())
    assert masks[crossing].any()
    assert [sum(line[0] == crossing + 1 + shift for line in tracks) for shift in (-15, 0, 15)] == [2, 0, 2]


def test_a_track_that_is_thrown_away_is_listed_with_the_reason(tmp_path):
    walk = silhouettes("Bob", size=(160, 120))
    standing = frames_in(tmp_path / "in", [walk[len(walk) // 2]] * 32)
    inspect_clip(standing, tmp_path, Gallery(), MASKS, dump=False)
    assert "Stayed in one place" in Page(tmp_path / "index.html").text.partition("Tracks thrown away")[2]


def test_a_pole_that_slides_by_is_thrown_away_for_its_shape(tmp_path):
    pole = np.zeros((60, 120, 240), np.uint8)
    for number, frame in enumerate(pole):
        frame[20:100, 20 + 3 * number : 25 + 3 * number] = 255
    survey = inspect_clip(frames_in(tmp_path / "in", pole), tmp_path, Gallery(), MASKS, dump=False)
    assert [(track.verdict, track.why) for track in survey.accounts] == [
        ("ignored", f"Not shaped like a person. {REMEDIES[Refusal.SHAPELESS]}")
    ]


def test_only_an_earlier_inspection_is_replaced(tmp_path):
    empty = np.zeros((3, 40, 40), np.uint8)
    longer, shorter = frames_in(tmp_path / "masks", empty), frames_in(tmp_path / "short", empty[:1])
    out = tmp_path / "out"
    for clip in (longer, shorter):
        inspect_clip(clip, out, Gallery(), MASKS, dump=True)
    assert len(dumped(out)[0]) == 1
    assert "No walk was found" in Page(out / "index.html").text
    for clip, folder in ((shorter, tmp_path), (out / "masks", out), (out / "annotated.mp4", out)):
        with pytest.raises(GaitError, match="would be overwritten"):
            inspect_clip(clip, folder, Gallery(), MASKS, dump=True)
    with pytest.raises(GaitError, match="is a file"):
        inspect_clip(shorter, out / "tracks.txt", Gallery(), MASKS, dump=True)


@pytest.mark.parametrize(
    ("name", "inspected"),
    [("annotated.mp4", False), ("index.html", False), ("tracks.txt", True), ("masks/000001.png", True)],
)
def test_a_users_file_with_one_of_our_names_is_kept(tmp_path, name, inspected):
    clip, own = frames_in(tmp_path / "in", np.zeros((1, 40, 40), np.uint8)), tmp_path / name
    if inspected:
        inspect_clip(clip, tmp_path, Gallery(), MASKS, dump=False)
    own.parent.mkdir(exist_ok=True)
    own.write_text("mine")
    with pytest.raises(GaitError, match="would be overwritten"):
        inspect_clip(clip, tmp_path, Gallery(), MASKS, dump=True)
    assert own.read_text() == "mine"


def test_an_interrupted_inspection_leaves_the_last_one_whole(tmp_path, monkeypatch):
    clip, out = frames_in(tmp_path / "in", np.zeros((2, 40, 40), np.uint8)), tmp_path / "out"
    assert "No walk was found" in command("gaitlab", "inspect", clip, "-o", out, "--masks", "--dump").stderr
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    monkeypatch.setattr("gaitlab.inspection.outputs.annotate", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        inspect_clip(clip, out, Gallery(), MASKS, dump=True)
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == before


def test_a_missing_clip_gets_one_message_and_no_folder(tmp_path):
    assert "absent.mp4" in refusal(command("gaitlab", "inspect", tmp_path / "absent.mp4", "-o", tmp_path / "out"))
    assert not (tmp_path / "out").exists()
