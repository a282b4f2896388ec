import json
import socket
import tempfile
from itertools import chain, cycle, islice, repeat

import pytest

from gaitlab.enrolment.enrol import enrol_folder
from gaitlab.synthetic.walkers import CAST, render, write_video
from gaitnode.config import load_config
from gaitnode.gallery import file
from gaitnode.node import worker
from gaitnode.video import feeds, freeze
from gaitnode.video.camera import Camera
from tests.support.broker import Listener, retained
from tests.support.cameras import HttpCamera, RtspCamera, changing_pictures
from tests.support.nodes import cast_gallery, node_process, serving, staged_node
from tests.support.waiting import PATIENCE, eventually, free_port


@pytest.fixture
def config(tmp_path, server):
    file.save(cast_gallery("Alice", "Bob"), tmp_path / "site.gallery")
    paths = {"state_dir": tmp_path / "state", "gallery": tmp_path / "site.gallery"}
    return load_config(source="stage", broker=server.url, node_id="hall", **paths)


def test_a_real_clip_puts_the_right_name_on_a_real_broker(data, tmp_path, server):
    for person in ("person01", "person02", "person05"):
        (tmp_path / "people" / person).mkdir(parents=True)
        (tmp_path / "people" / person / "clip.mp4").symlink_to(data / "kth" / person / "d1-a.mp4")
    gallery = enrol_folder(tmp_path / "people")
    file.save(gallery, tmp_path / "site.gallery")
    flags = ["--broker", server.url, "--id", "hall", "--state-dir", tmp_path, "--gallery", tmp_path / "site.gallery"]
    with Listener(server.url) as heard, node_process("--source", data / "kth/person01/d1-b.mp4", *flags) as node:
        assert node.wait(PATIENCE) == 0, node.stderr.read()
        eventually(lambda: heard.payloads("gait/hall/availability") == [b"online", b"offline"])
        assert "person01" not in node.stdout.read() + node.stderr.read().replace("kth/person01", "")
    events, health = heard.json("gait/hall/walk"), heard.json("gait/hall/health")[-1]
    assert {event["identity"] for event in events if event["verdict"] == "known"} == {"person01"}
    assert {(event["node"], event["gallery"]) for event in events} == {("hall", gallery.id)}
    assert sum(health["verdicts"].values()) == len(events)
    assert (health["camera"], health["gallery"], health["people"]) == ("ok", gallery.id, 3)
    assert "gait/hall/walk" not in retained(server.url)


def test_without_a_broker_events_are_printed(tmp_path):
    write_video(tmp_path / "clip.mp4", render([CAST["Alice"]]))
    with node_process("--source", tmp_path / "clip.mp4") as node:
        printed, _ = node.communicate(timeout=PATIENCE)
    assert (node.returncode, json.loads(printed)["verdict"]) == (0, "unknown")


def test_with_an_absent_camera_it_reports_feeds_the_watchdog_and_stops_on_sigterm(tmp_path, server):
    source = f"rtsp://viewer:hunter%402@127.0.0.1:{free_port()}/stream"
    flags = ["--source", source, "--broker", server.url, "--id", "hall", "--state-dir", tmp_path / "state"]
    with (
        tempfile.TemporaryDirectory() as short,  # a socket's path has a low limit
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        Listener(server.url) as heard,
    ):
        systemd.bind(f"{short}/notify")
        systemd.settimeout(PATIENCE)
        with node_process(*flags, NOTIFY_SOCKET=f"{short}/notify", WATCHDOG_USEC="200000") as node:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            assert heard.first("gait/hall/health", lambda health: health["camera"] == "absent")["problems"]
            node.terminate()
            _, log = node.communicate(timeout=PATIENCE)
    assert node.returncode == 0
    assert "hunter" not in log + repr(heard.messages)
    assert retained(server.url)["gait/hall/availability"] == b"offline"
    assert not (tmp_path / "state").exists()


def test_a_camera_that_stalls_or_freezes_shows_in_health_until_it_is_back(config, server, monkeypatch):
    monkeypatch.setattr(feeds, "READ_TIMEOUT", 0.5)
    monkeypatch.setattr(freeze, "FROZEN_AFTER", 0.5)

    def reported(state, *, problems):
        heard.first("gait/hall/health", lambda health: (health["camera"], len(health["problems"])) == (state, problems))
        heard.messages.clear()

    with Listener(server.url) as heard, HttpCamera() as camera, serving(config, Camera(camera.url)):
        reported("ok", problems=0)
        for state, pictures in [("frozen", repeat(next(changing_pictures()))), ("stalled", iter(()))]:
            camera.pictures = pictures
            reported(state, problems=1)
            camera.pictures = changing_pictures()
            reported("ok", problems=0)


def test_a_walker_who_comes_while_an_rtsp_cameras_frames_pile_up_is_named(config, server, tmp_path):
    room = [frame.luma for frame in render([])]
    with (
        Listener(server.url) as heard,
        RtspCamera(tmp_path, cycle(room)) as source,
        serving(config, camera := Camera(source.url)),
    ):
        eventually(lambda: camera.frames > 75)  # the scene is learnt, and calm
        source.pictures = chain((frame.luma for frame in render([CAST["Alice"]], seed=7)), cycle(room))
        event = heard.first("gait/hall/walk")
    assert event["identity"] == "Alice"
    assert event["cadence"] == pytest.approx(CAST["Alice"].cadence, rel=0.06)


def test_bad_input_gets_one_message(tmp_path):
    with node_process("--source", "picamera", "--id", "front door") as node:
        _, log = node.communicate(timeout=PATIENCE)
    assert (node.returncode, log.count("\n")) == (1, 1)
    assert "front door" in log


def test_a_stall_ends_the_walk_and_an_unset_clock_is_marked(config, server, monkeypatch):
    monkeypatch.setattr(worker, "clock_synced", lambda: False)
    with Listener(server.url) as heard, staged_node(config) as stage:
        stage.show(islice(render([CAST["Erin"]], seed=3), 80))
        assert heard.first("gait/hall/walk")["clock_synced"] is False


def test_events_made_without_the_broker_outlive_a_restart(config, server):
    server.stop()
    with staged_node(config) as stage:
        stage.walk("Alice", seed=4)
        (saved,) = eventually(lambda: list(config.state.glob("outbox/*.json")))
    made = json.loads(saved.read_text())
    server.start()
    with Listener(server.url) as heard, staged_node(config):
        assert heard.first("gait/hall/walk") == made
        eventually(lambda: not saved.exists())
    assert made["identity"] == "Alice"


def test_a_node_started_before_the_broker_on_a_disk_it_cannot_write(config, server):
    config.state.touch()
    server.stop()
    with staged_node(config) as stage:
        stage.walk("Bob", seed=5)
        eventually(lambda: stage.frames > 100)
        server.start()
        eventually(lambda: b'"known":1' in retained(server.url).get("gait/hall/health", b""))
