import itertools
import os
import socket
import threading
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

from gaitlab.synthetic.walkers import write_video
from gaitnode.errors import GaitError
from gaitnode.video import backlog, certificates, feeds, freeze
from gaitnode.video import camera as camera_module
from gaitnode.video.camera import Camera
from gaitnode.video.frame import Frame
from tests.support.broker import certificate
from tests.support.cameras import HttpCamera, RtspCamera, changing_pictures, install_rpicam_vid
from tests.support.waiting import eventually

PASSWORD = "s3cr3t @#/?%41+&=[é]\"'\\ 密码"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(camera_module, "FIRST_RETRY", 0.05)
    monkeypatch.setattr(camera_module, "LONGEST_RETRY", 0.2)


@pytest.fixture
def lossless(monkeypatch):
    """A busy test machine must not count as a slow reader."""
    monkeypatch.setattr(backlog, "MAX_SECONDS", 1000)


@pytest.fixture(params=["http", "rtsp"])
def make_server(request, tmp_path):
    return HttpCamera if request.param == "http" else lambda **settings: RtspCamera(tmp_path, **settings)


@pytest.fixture
def silent_url():
    """A server that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"rtsp://127.0.0.1:{server.getsockname()[1]}/video"


@pytest.fixture
def programs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


def take(camera, count):
    return [eventually(lambda: camera.read(0.1)) for _ in range(count)]


def reaches(camera, state):
    return eventually(lambda: camera.state == state)


def says(camera, words):
    return eventually(lambda: words in (camera.problem or ""))


def steps(frames):
    return np.diff([frame.time for frame in frames])


def test_a_camera_that_is_absent_at_first_and_drops_later_is_used_whenever_it_is_there(make_server, lossless):
    server = make_server()
    with Camera(server.url) as camera:
        says(camera, "refused")
        assert camera.state == "absent"
        with server:
            frames = take(camera, 3)
            assert (camera.state, camera.problem, camera.size) == ("ok", None, (64, 48))
        says(camera, "refused")
        frames += take(camera, camera.frames - len(frames))
        before = len(frames)
        assert camera.read(0.3) is None
        with server:
            frames += take(camera, 3)
            assert camera.state == "ok"
        assert not camera.ended
    assert frames[0].time == 0
    assert (steps(frames) > 0).all()
    assert steps(frames)[before - 1] >= 0.3


def test_a_stall_is_reported_and_recovered_from(make_server, monkeypatch):
    monkeypatch.setattr(feeds, "READ_TIMEOUT", 0.5)
    with make_server() as server, Camera(server.url) as camera:
        reaches(camera, "ok")
        server.pictures = iter(())
        reaches(camera, "stalled")
        server.pictures = changing_pictures()
        reaches(camera, "ok")


def test_any_password_works_and_is_never_shown(make_server, capfd, caplog):
    caplog.set_level("DEBUG")
    with make_server(login=("viewer", PASSWORD)) as server:
        complete_url = server.url.replace("://", f"://viewer:{quote(PASSWORD, safe='')}@")
        cameras = [Camera(server.url, username="viewer", password=PASSWORD), Camera(complete_url)]
        for camera in cameras:
            with camera:
                take(camera, 1)
        with Camera(server.url, username="viewer", password=PASSWORD + "!") as refused:
            says(refused, "username or password")
    assert cameras[1].name == server.url.replace("://", "://viewer@")
    assert "s3cr3t" not in str([[vars(camera) for camera in (*cameras, refused)], capfd.readouterr(), caplog.text])


@pytest.mark.parametrize(
    "source",
    ["ftp://me:s3cr3t@127.0.0.1/a", "me:s3cr3t@127.0.0.1/a", "rtsp:/me:s3cr3t@127.0.0.1", "127.0.0.1/a?p=s3cr3t"],
)
def test_a_mistyped_url_is_refused_without_its_password(source):
    with pytest.raises(GaitError, match="starts with one of rtsp://") as raised:
        Camera(source)
    assert "s3cr3t" not in str(raised.value)


def test_a_password_may_hold_a_colon():  # over HTTP only, as mediamtx refuses one
    with HttpCamera(login=("viewer", "a:b")) as server, Camera(server.url, username="viewer", password="a:b") as camera:
        take(camera, 1)


def test_rtsp_digest_login_works_with_the_longest_password(tmp_path):
    password = "@#&+" * 10
    with (
        RtspCamera(tmp_path, login=("viewer", password), digest=True) as server,
        Camera(server.url, username="viewer", password=password) as camera,
    ):
        take(camera, 1)


def test_a_sha_256_digest_login_works():
    with HttpCamera(login=("viewer", "hush"), digest=True) as server:
        with Camera(server.url, username="viewer", password="hush") as camera:
            take(camera, 1)
        with Camera(server.url, username="viewer", password="wrong") as camera:
            says(camera, "username or password")


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.2", None])
def test_a_camera_is_trusted_by_its_own_certificate_whatever_address_that_holds(make_server, address, tmp_path):
    own, other = certificate(tmp_path, "camera", address), certificate(tmp_path, "other")
    with make_server(tls=own) as server:
        with Camera(server.url, ca_file=own[0]) as camera:
            take(camera, 1)
        for ca_file in (None, other[0]):
            with Camera(server.url, ca_file=ca_file) as camera:
                says(camera, "certificate is not trusted")


def test_an_authority_vouches_for_a_camera_only_at_the_address_that_it_signed(make_server, tmp_path, monkeypatch):
    authority = certificate(tmp_path, "authority", None)
    elsewhere = certificate(tmp_path, "elsewhere", "127.0.0.2", authority)
    with make_server(tls=elsewhere) as server, Camera(server.url, ca_file=authority[0]) as camera:
        says(camera, "mismatch")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority[0]))  # now it is one of the system's
    with make_server(tls=certificate(tmp_path, "here", authority=authority)) as server, Camera(server.url) as camera:
        take(camera, 1)


def test_a_certificate_that_changes_after_the_first_handshake_is_refused_too(make_server, tmp_path, monkeypatch):
    monkeypatch.setattr(certificates, "_holder", lambda *_: None)
    other = certificate(tmp_path, "other")[0]
    with make_server(tls=certificate(tmp_path, "camera")) as server, Camera(server.url, ca_file=other) as camera:
        says(camera, "Input/output error")
        assert not camera.frames


def test_a_redirect_does_not_get_round_the_check(tmp_path):
    with HttpCamera() as plain, HttpCamera(tls=certificate(tmp_path, "camera")) as server:
        with Camera(plain.url.replace("/video", f"/to/{server.url}")) as camera:
            says(camera, "Input/output error")
        assert not server.connections


def test_a_certificate_that_cannot_be_used_is_named(tmp_path):
    nameless = certificate(tmp_path, "127.0.0.1", None)
    with HttpCamera(tls=nameless) as server:
        for ca_file, words in {nameless[0]: "no host name", nameless[1]: "not PEM", tmp_path / "a": "No such"}.items():
            with Camera(server.url, ca_file=ca_file) as camera:
                says(camera, words)
    with pytest.raises(GaitError, match="https://"):
        Camera(HttpCamera().url, ca_file=nameless[0])


def test_no_parameter_is_shown_in_any_state(capfd, caplog):
    caplog.set_level("DEBUG")
    server = HttpCamera()
    with Camera(f"{server.url}?p=s3cr3t") as camera:
        problem = eventually(lambda: camera.problem)
        with server:
            take(camera, 1)
    assert camera.name == server.url
    assert "s3cr3t" not in str([problem, vars(camera), capfd.readouterr(), caplog.text])


def test_a_wrong_path_is_named():
    with HttpCamera() as server, Camera(server.url + "2") as camera:
        says(camera, "no stream at that path")


def test_rtsp_frames_keep_the_cameras_own_timing(tmp_path, lossless):
    with RtspCamera(tmp_path, fps=15) as server, Camera(server.url) as camera:
        assert steps(take(camera, 12))[2:] == pytest.approx(1 / 15, abs=1e-3)


def test_frames_that_pile_up_unwanted_are_all_received_and_keep_their_times(tmp_path, lossless):
    with RtspCamera(tmp_path) as server, Camera(server.url) as camera:
        eventually(lambda: camera.frames > 20)
        step = np.median(steps(take(camera, 20)))
        camera.skip_to(wanted := (camera.frames + 20) * step)
        eventually(lambda: (frame := camera.read(0.1)) and frame.time >= wanted)
        assert steps(take(camera, 50)) == pytest.approx(step, abs=0.005)
        assert (camera.state, camera.dropped) == ("ok", 0)


def test_mjpeg_is_timed_by_arrival_not_by_the_25_fps_that_ffmpeg_assumes(lossless):
    with HttpCamera(fps=8) as server, Camera(server.url) as camera:
        assert steps(take(camera, 12)).mean() > 0.07


def test_fps_overrides_a_streams_timing(lossless):
    with HttpCamera(fps=100) as server, Camera(server.url, fps=10) as camera:
        assert np.median(steps(take(camera, 10))) == pytest.approx(0.1)


def test_a_change_of_size_is_followed():
    with HttpCamera() as server, Camera(server.url) as camera:
        take(camera, 1)
        server.pictures = changing_pictures((96, 80))
        eventually(lambda: take(camera, 1)[0].luma.shape == (80, 96))
        assert camera.size == (96, 80)


def test_a_frozen_picture_is_reported_retried_and_still_delivered(monkeypatch):
    monkeypatch.setattr(freeze, "FROZEN_AFTER", 0.2)
    with HttpCamera(itertools.repeat(next(changing_pictures()))) as server, Camera(server.url) as camera:
        reaches(camera, "frozen")
        eventually(lambda: server.connections > 1)
        seen = camera.frames
        eventually(lambda: camera.frames > seen + 5)
        assert camera.state == "frozen"
        server.pictures = changing_pictures()
        reaches(camera, "ok")


def test_a_slow_reader_loses_the_oldest_frames_and_every_frame_is_accounted_for():
    with (
        HttpCamera(itertools.islice(changing_pictures(), 100), fps=500) as server,
        Camera(server.url, fps=25) as camera,
    ):
        eventually(lambda: camera.frames == 100 and camera.dropped >= 74)
        kept = list(iter(lambda: camera.read(0.2), None))
    assert len(kept) + camera.dropped == 100
    assert kept[0].time > 2.9


def test_a_server_that_never_answers_times_out(silent_url, monkeypatch):
    monkeypatch.setattr(feeds, "OPEN_TIMEOUT", 0.2)
    with Camera(silent_url) as camera:
        says(camera, "does not answer")


def test_a_stuck_reader_is_reported_and_does_not_hold_up_the_exit(monkeypatch):
    monkeypatch.setattr(feeds, "OPEN_TIMEOUT", 600)
    monkeypatch.setattr(camera_module, "SILENT_AFTER", 0.2)
    before = set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as server:
        with Camera(f"rtsp://127.0.0.1:{server.getsockname()[1]}/video") as camera:
            reaches(camera, "absent")
        (reader,) = set(threading.enumerate()) - before
        assert reader.daemon
    eventually(lambda: not reader.is_alive())


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="counts handles in /proc")
def test_reconnecting_leaks_no_threads_or_handles():
    def held():
        return np.array([len(list(Path("/proc/self", kind).iterdir())) for kind in ("fd", "task")])

    before, server = held(), HttpCamera(fps=100)
    with Camera(server.url) as camera:
        for _ in range(5):
            with server:
                reaches(camera, "ok")
            reaches(camera, "absent")
    eventually(lambda: (held() <= before).all())


def test_an_unplugged_usb_camera_is_waited_for():
    with Camera("/dev/v4l/by-id/usb-unplugged-video-index0") as camera:
        says(camera, "No such file")
        assert camera.state == "absent"


def test_the_pi_camera_is_read_through_rpicam_vid_which_ends_with_it(programs, lossless):
    pids = install_rpicam_vid(programs)
    with Camera("picamera", fps=50) as camera:
        frames = take(camera, 20)
    assert [(frame.luma.min(), frame.luma.max()) for frame in frames] == [(index, index) for index in range(20)]
    assert camera.size == (640, 480)
    eventually(lambda: not running(pids()[0]))


def running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_a_hung_rpicam_vid_is_replaced(programs, monkeypatch):
    monkeypatch.setattr(feeds, "READ_TIMEOUT", 0.2)
    pids = install_rpicam_vid(programs, frames=2)
    with Camera("picamera") as camera:
        eventually(lambda: camera.frames > 2)
        assert not running(pids()[0])


def test_why_rpicam_vid_cannot_run_is_passed_on(programs):
    with Camera("picamera") as camera:
        says(camera, "install the rpicam-apps package")
        install_rpicam_vid(programs, frames=0, then="sys.exit('INFO starting\\nERROR: no cameras available')")
        says(camera, "rpicam-vid stopped: ERROR: no cameras available")


def test_a_file_plays_once_with_its_own_times(tmp_path, lossless):
    write_video(tmp_path / "a.mp4", map(Frame, np.arange(10) / 20, changing_pictures()))
    with Camera(str(tmp_path / "a.mp4")) as camera:
        eventually(lambda: camera.frames == 10)
        assert not camera.ended
        frames = take(camera, 10)
        eventually(lambda: camera.ended)
        assert (camera.read(60), camera.state) == (None, "ok")
    assert steps(frames) == pytest.approx(0.05)


def test_frames_before_the_wanted_time_are_counted_but_neither_handed_over_nor_dropped(tmp_path, lossless):
    write_video(tmp_path / "a.mp4", map(Frame, np.arange(10) / 20, changing_pictures()))
    camera = Camera(str(tmp_path / "a.mp4"))
    camera.skip_to(0.38)
    with camera:
        assert [frame.time for frame in take(camera, 2)] == pytest.approx([0.4, 0.45])
    assert (camera.frames, camera.dropped) == (10, 0)


def test_a_file_is_not_read_ahead_of_its_time(tmp_path):
    write_video(tmp_path / "a.mp4", map(Frame, np.arange(10) * 100.0, changing_pictures()))
    with Camera(str(tmp_path / "a.mp4")) as camera:
        take(camera, 1)
        assert camera.read(0.2) is None


def test_a_missing_file_fails_at_once(tmp_path):
    with pytest.raises(GaitError, match="No such file"):
        Camera(str(tmp_path / "a.mp4"))


def test_a_crash_of_the_reading_thread_reaches_the_reader(monkeypatch):
    monkeypatch.setattr(feeds, "pi_feed", lambda *_: 1 / 0)
    with Camera("picamera") as camera, pytest.raises(ZeroDivisionError):
        eventually(lambda: camera.read(0.05))
