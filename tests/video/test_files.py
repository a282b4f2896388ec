import struct
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from gaitnode.errors import GaitError
from gaitnode.video import decoding
from gaitnode.video.files import find_clips, read_frames


def scene(count=12, size=(72, 48)):
    """Pictures that brighten in turn, with a light patch at the top left."""
    pictures = [np.full(size[::-1], 30 + 3 * index, np.uint8) for index in range(count)]
    for picture in pictures:
        picture[: size[1] // 3, : size[0] // 3] = 220
    return pictures


def encode(path, pictures, codec="libx264", pixels="yuv420p", *, rate=20, millis=None, prepare=None, options=None):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape
        stream.codec_context.pix_fmt = pixels
        stream.codec_context.thread_count = 1
        if pictures[0].size > 10**6:
            stream.codec_context.options = {"preset": "ultrafast"}
        if millis:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, picture in enumerate(pictures):
            if pixels == "pal8":
                palette = np.array([(255, *[255 - level] * 3) for level in range(256)], np.uint8)
                frame = av.VideoFrame.from_ndarray((255 - picture, palette), "pal8")
            else:
                frame = av.VideoFrame.from_ndarray(picture, "gray")
            frame.pts = millis[index] if millis else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def save(path, picture, *options):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), picture, options)[1].tobytes())


def times(path, fps=None):
    return [frame.time for frame in read_frames(path, fps)]


def alike(luma, picture):
    """Whether they match, give or take compression and video's narrower range of greys."""
    return luma.shape == picture.shape and np.abs(luma.astype(int) - picture).mean() < 18


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        *[(f"clip.{suffix}", "libx264", "yuv420p") for suffix in ("mp4", "mov", "mkv", "avi", "ts", "flv")],
        ("clip.avi", "mpeg4", "yuv420p"),
        ("clip.avi", "mjpeg", "yuvj422p"),
        ("clip.avi", "rawvideo", "bgr24"),
        ("clip.avi", "rawvideo", "yuyv422"),
        ("clip.mov", "png", "pal8"),
        ("clip.mkv", "ffv1", "gray16le"),
        ("10-bit.mp4", "libx264", "yuv420p10le"),
        ("Zoë 步行 12:30 100%d.mp4", "libx264", "yuv420p"),
    ],
)
def test_every_format_gives_the_same_frames(tmp_path, caplog, name, codec, pixels):
    frames = list(read_frames(encode(tmp_path / name, scene(), codec, pixels)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / 20, abs=1e-3)
    assert all(alike(frame.luma, picture) for frame, picture in zip(frames, scene(), strict=True))
    assert (np.diff([frame.luma.mean() for frame in frames[::2]]) > 0).all(), "kept frames were overwritten"
    assert not caplog.records


@pytest.mark.parametrize(
    ("name", "codec", "pixels"), [("a.mjpeg", "mjpeg", "yuvj420p"), ("a.h264", "libx264", "yuv420p")]
)
def test_a_raw_stream_is_read_at_25_fps_or_the_rate_given(tmp_path, caplog, name, codec, pixels):
    path = encode(tmp_path / name, scene(), codec, pixels, rate=25)
    assert times(path) == pytest.approx(np.arange(12) / 25)
    assert times(path, fps=10) == pytest.approx(np.arange(12) / 10)
    assert not caplog.records


def test_raw_h264_follows_the_rate_in_its_own_headers(tmp_path):
    assert times(encode(tmp_path / "a.h264", scene(), rate=10)) == pytest.approx(np.arange(12) / 10)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_uneven_timestamps_are_believed_over_the_header(tmp_path, caplog, name):
    millis = [5000, 5030, 5100, 5120, 5600, 5633, 5700, 5790]
    path = encode(tmp_path / name, scene(8), rate=2000, millis=millis)
    assert times(path) == pytest.approx((np.array(millis) - 5000) / 1000)
    assert times(path, fps=30) == pytest.approx(np.arange(8) / 30)
    assert not caplog.records


def test_an_absurd_rate_is_replaced_with_a_warning(tmp_path, caplog):
    assert times(encode(tmp_path / "a.avi", scene(), "mpeg4", rate=1000)) == pytest.approx(np.arange(12) / 25)
    assert "claims 1000 frames a second" in caplog.text


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotated_clips_come_out_upright(tmp_path, degrees):
    upright = scene(1)[0]
    stored = np.ascontiguousarray(np.rot90(upright, -degrees // 90))
    path = encode(tmp_path / "a.mp4", [stored], prepare=lambda stream: stream.set_display_rotation(degrees))
    assert alike(next(read_frames(path)).luma, upright)


def test_non_square_pixels_are_made_square_before_turning(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(90)

    assert next(read_frames(encode(tmp_path / "a.mp4", scene(1), prepare=prepare))).luma.shape == (96, 48)


@pytest.mark.parametrize("size", [(160, 120), (3840, 2160)])
def test_frames_keep_their_size(tmp_path, size):
    pictures = scene(1, size)
    assert alike(next(read_frames(encode(tmp_path / "a.mp4", pictures))).luma, pictures[0])


def test_joined_recordings_change_size_and_keep_time_rising(tmp_path):
    parts = [encode(tmp_path / "part.ts", scene(30, size)).read_bytes() for size in [(72, 48), (96, 64)]]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    frames = list(read_frames(tmp_path / "a.ts"))
    assert [frame.luma.shape for frame in frames] == [(48, 72)] * 30 + [(64, 96)] * 30
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 20)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_truncated_clip_gives_what_it_can_and_says_so_once(tmp_path, caplog, capfd, name):
    noise = list(np.random.default_rng(0).integers(0, 255, (40, 48, 72), np.uint8))
    path = encode(tmp_path / name, noise, options={"movflags": "faststart"} if name == "a.mp4" else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 10 < len(times(path)) < 30
    assert ["truncated" in message for message in caplog.messages] == [True]
    assert not capfd.readouterr().err


def add_sound(container, seconds):
    stream = container.add_stream("pcm_s16le", 8000, layout="mono")
    sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.int16), "s16", "mono")
    sound.sample_rate, sound.pts = 8000, 0
    container.mux(stream.encode(sound))


def test_sound_that_outlasts_the_picture_is_not_truncation(tmp_path, caplog):
    path = encode(tmp_path / "a.mkv", scene(), prepare=lambda stream: add_sound(stream.container, 3))
    assert len(times(path)) == 12
    assert not caplog.records


def test_sound_alone_is_not_a_video(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        add_sound(container, 1)
    with pytest.raises(GaitError, match="no video"):
        times(tmp_path / "a.mkv")


@pytest.mark.parametrize("name", ["a.mp4", "a.mjpeg", "a.h264", "notes.txt", "a.png"])
@pytest.mark.parametrize("content", [b"", b"Alice, then Bob.\n" * 200], ids=["empty", "text"])
def test_what_is_not_a_video_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GaitError, match=rf"{name} (is not a video|holds no video)"):
        times(tmp_path / name)


def test_a_missing_file_an_empty_folder_and_a_bad_rate_are_named(tmp_path):
    with pytest.raises(GaitError, match=r"gone\.mp4: No such file"):
        times(tmp_path / "gone.mp4")
    with pytest.raises(GaitError, match="gone: No such file"):
        find_clips(tmp_path / "gone")
    with pytest.raises(GaitError, match="holds no frames"):
        times(tmp_path)
    with pytest.raises(GaitError, match="from 1 to 1000, not 0"):
        times(tmp_path, fps=0)


def test_a_folder_is_read_in_natural_order_without_its_strays(tmp_path, caplog):
    folder = tmp_path / "Zoë 步行"
    for index, picture in enumerate(scene()):
        save(folder / f"{index + 1}.PNG", picture)
    save(folder / "cover.jpg", scene(1, (8, 8))[0])
    for stray in ("Thumbs.db", ".DS_Store", "._1.png", "notes.txt"):
        (folder / stray).write_text("stray")
    assert np.array_equal([frame.luma for frame in read_frames(folder)], scene())
    assert times(folder) == pytest.approx(np.arange(12) / 25)
    assert times(folder, fps=10) == pytest.approx(np.arange(12) / 10)
    assert not caplog.records


def test_damaged_images_leave_a_gap_and_one_warning(tmp_path, caplog):
    for index, picture in enumerate(scene(5)):
        save(tmp_path / f"{index}.png", picture)
    (tmp_path / "0.png").write_bytes(b"")
    (tmp_path / "2.png").write_bytes(b"not a picture")
    assert times(tmp_path, fps=1) == [0, 2, 3]
    assert ["(0.png, 2.png); using the 3 of 5" in message for message in caplog.messages] == [True]


def test_a_frame_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "1.png").write_bytes(b"not a picture")
    with pytest.raises(GaitError, match=r"only damaged images: 1\.png"):
        times(tmp_path)
    (tmp_path / "2.png").symlink_to(tmp_path / "gone")
    with pytest.raises(GaitError, match=r"2\.png: No such file"):
        times(tmp_path)


@pytest.mark.parametrize("size", [(8000, 6000), (12000, 9000), (16000, 12000)])
def test_a_huge_image_is_refused_by_its_header_alone(size, tmp_path):
    (tmp_path / "1.png").write_bytes(palette_png(np.zeros((1, 1), np.uint8), [0, 0, 0], claimed=size))
    for path in (tmp_path, tmp_path / "1.png"):
        with pytest.raises(GaitError, match=r"1\.png is too large.* 40 megapixels"):
            times(path)


def test_a_name_with_a_colon_or_a_percent_sign_and_tags_in_another_encoding_are_no_obstacle(tmp_path, monkeypatch):
    encode(tmp_path / "a.mkv", scene(), "libx264")
    (tmp_path / "12:30 %d.mkv").write_bytes((tmp_path / "a.mkv").read_bytes().replace(b"Lavf", b"\xe9t\xe9 "))
    monkeypatch.chdir(tmp_path)
    assert len(times("12:30 %d.mkv")) == 12


def test_a_video_of_huge_pictures_is_refused(tmp_path, monkeypatch):
    encode(tmp_path / "a.mp4", scene(), "libx264")
    monkeypatch.setattr(decoding, "MOST_PIXELS", 100)
    with pytest.raises(GaitError, match=r"a\.mp4 is too large"):
        times(tmp_path / "a.mp4")


def palette_png(indices, colours, claimed=None):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", *(claimed or indices.shape[::-1]), 8, 3, 0, 0, 0)
    rows = zlib.compress(np.pad(indices, ((0, 0), (1, 0))).tobytes())
    parts = {b"IHDR": header, b"PLTE": bytes(colours), b"IDAT": rows, b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts, parts.values()))


def test_masks_come_out_black_and_white_however_they_were_saved(tmp_path):
    mask = (scene(1)[0] > 100).astype(np.uint8)
    save(tmp_path / "1.png", mask * 255, cv2.IMWRITE_PNG_BILEVEL, 1)
    save(tmp_path / "2.png", mask)
    (tmp_path / "3.png").write_bytes(palette_png(mask, [0, 0, 0, 128, 0, 0]))
    (tmp_path / "4.png").write_bytes(palette_png(1 - mask, [255, 255, 255, 0, 0, 0]))
    save(tmp_path / "5.png", mask * 0)
    assert np.array_equal([frame.luma for frame in read_frames(tmp_path)], [mask * 255] * 4 + [mask * 0])


def test_clips_are_found_through_symlinks_and_among_strays(tmp_path):
    person = tmp_path / "Alice"
    (person / "empty").mkdir(parents=True)
    save(person / "photos" / "1.png", scene(1)[0])
    for index, picture in enumerate(scene()):
        save(person / "walk2" / f"{index}.png", picture)
    for name in ("walk10.MP4", "Thumbs.db", ".DS_Store", "._walk10.MP4", "notes.txt", "portrait.jpg"):
        (person / name).touch()
    (person / "walk3").symlink_to(person / "walk2")
    (person / "walk1.mov").symlink_to(person / "walk10.MP4")
    assert [clip.name for clip in find_clips(person)] == ["walk1.mov", "walk2", "walk3", "walk10.MP4"]


def test_an_old_uncompressed_avi_with_half_its_frames_missing_is_read(data, caplog):
    frames = list(read_frames(data / "weizmann" / "lyova_run.avi"))
    assert [frame.luma.shape for frame in frames] == [(144, 180)] * 18
    assert "truncated" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mpeg4"), ("a.mkv", "libx265")])
@pytest.mark.parametrize("pause", [0.07, 0.27, 1.02])
def test_frames_that_nobody_wants_are_left_out_and_the_rest_are_unchanged(name, codec, pause, tmp_path):
    encode(clip := tmp_path / name, scene(60), codec)
    expected = []
    for frame in read_frames(clip):
        if not expected or frame.time >= expected[-1].time + pause:
            expected.append(frame)
    frames = []
    for frame in read_frames(clip, wanted_from=lambda: frames[-1].time + pause):
        frames.append(frame)
    assert [frame.time for frame in frames] == pytest.approx([frame.time for frame in expected])
    assert all(np.array_equal(a.luma, b.luma) for a, b in zip(frames, expected, strict=True))
