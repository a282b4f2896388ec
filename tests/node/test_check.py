import re

from gaitlab.fleet import membership, rollout
from gaitlab.fleet.connection import Connection
from gaitlab.synthetic.walkers import render, write_video
from gaitnode.config import load_config
from gaitnode.mqtt.broker import Broker
from gaitnode.node.check import try_broker
from tests.support.broker import Listener, Mosquitto
from tests.support.cameras import HttpCamera
from tests.support.nodes import staged_node
from tests.support.site import command, film, refusal
from tests.support.waiting import PATIENCE, free_port


def levels(report):
    return {topic: level for level, topic in re.findall(r"(?m)^(ok|warn|fail) +(frame rate|\w+)", report)}


def test_it_names_a_walker_beside_a_running_node_and_leaves_that_alone(site_gallery, tmp_path):
    clip, state = film(tmp_path / "walk.mp4", "Bob", seed=3, fps=12), tmp_path / "state"
    with Mosquitto(tmp_path) as server, Listener(server.url) as listener:
        site = membership.found_site(tmp_path / "site", Broker(server.url))
        membership.add_node(site, "hall", "default", tmp_path / "node.toml")
        with staged_node(load_config(tmp_path / "node.toml", state_dir=state)), Connection(site) as connection:
            results = rollout.push(connection, site_gallery).results(PATIENCE)
            assert [result.state for result in results] == ["confirmed"]
            (state / "galleries/.being-written.part").touch()
            before = {path: path.stat().st_mtime_ns for path in state.rglob("*")}
            done = command(
                "gaitnode", "check", "--config", tmp_path / "node.toml", "--source", clip, "--state-dir", state
            )
            assert listener.payloads("gait/hall/availability") == [b"online"]
            assert not listener.payloads("gait/hall/walk")
            assert {path: path.stat().st_mtime_ns for path in state.rglob("*")} == before
    assert done.returncode == 0, done.stdout
    assert "the pushed gallery: 3 enrolled" in done.stdout
    assert re.search(r"ok +verdict +Bob", done.stdout)
    assert {"height", "feet", "strides", "frame rate", "contrast", "CPU"} <= set(levels(done.stdout))
    assert "This will work" in done.stdout


def test_every_fault_is_reported_in_one_run_without_a_password(tmp_path):
    with HttpCamera(login=("viewer", "right")) as camera:
        done = command(
            *("gaitnode", "check", "--state-dir", tmp_path, "--gallery", tmp_path / "gone.gallery"),
            *("--source", camera.url.replace("//", "//viewer:camera-secret@")),
            *("--broker", f"mqtt://hall:broker-secret@127.0.0.1:{free_port()}"),
        )
    assert "see broker, gallery, camera above" in refusal(done)
    assert all(cause in done.stdout for cause in ("unreachable", "gone.gallery", "refused the username or password"))
    assert "secret" not in done.stdout + done.stderr


def test_a_refused_login_is_told_from_an_absent_broker(tmp_path):
    with Mosquitto(tmp_path, "allow_anonymous false") as server:
        finding = try_broker(Broker(server.url))
    assert finding.level == "fail"
    assert "refused the login" in finding.seen


def test_an_empty_room_fails_and_what_is_merely_unset_warns(tmp_path):
    write_video(tmp_path / "empty.mp4", render([]))
    done = command("gaitnode", "check", "--source", tmp_path / "empty.mp4", "--state-dir", tmp_path / "empty.mp4/state")
    assert "see walk above" in refusal(done)
    warnings = dict.fromkeys(("broker", "state", "gallery"), "warn")
    assert levels(done.stdout) == {"config": "ok", "camera": "ok", "walk": "fail", **warnings}
