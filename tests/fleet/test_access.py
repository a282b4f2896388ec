"""Joining a broker as it is, and running one with the shipped config and the files that a site writes."""

import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import msgspec
import pytest
from typer.testing import CliRunner

from gaitlab.cli.fleet import app
from gaitlab.fleet.site import Site
from gaitnode.config import load_config
from gaitnode.fleet.signing import Rejected
from gaitnode.fleet.store import Member
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Link
from tests.support.broker import Listener, Mosquitto, certificate, retained
from tests.support.fleet import Fleet
from tests.support.needs import program
from tests.support.waiting import eventually

SHIPPED = Path(__file__).parents[2] / "firmware_config/mosquitto.conf"


def refused(broker):
    with Link(broker, "probe") as link:
        return "refused" in eventually(lambda: link.problem or (link.connected and "connected"))


def test_each_login_reaches_only_its_own_topics_and_a_removed_node_is_shut_out(tmp_path):
    cert, key = certificate(tmp_path, "broker")
    settings = SHIPPED.read_text().replace("\nlistener 1883", f"\ncertfile {cert}\nkeyfile {key}")
    server = Mosquitto(tmp_path, settings.replace("/etc/mosquitto/gaitnode", f"{tmp_path}/site/broker"))
    url = server.url.replace("mqtt", "mqtts")
    fleet = Fleet(tmp_path, url, "--ca-file", cert, "--prefix", "home/gait")
    hall, stolen, operator = fleet.add("hall"), fleet.add("stolen"), fleet.site.records.broker
    login = dict(line.split(": ") for line in (tmp_path / "site/home-assistant.txt").read_text().splitlines())
    gallery = fleet.gallery("Alice")
    with server, fleet.node("hall") as stage, Listener(Broker(url, ca_file=cert, **login)) as home:
        assert refused(Broker(url, ca_file=cert))
        assert refused(msgspec.structs.replace(hall.broker, password="guess"))
        with fleet.node("stolen"):
            fleet.run("push", gallery)
        with Listener(stolen.broker) as thief:
            assert not thief.publish("home/gait/hall/walk", b'{"identity": "Mallory"}')
            stage.walk("Alice", seed=7)
            assert home.first("home/gait/hall/walk")["identity"] == "Alice"
            assert not thief.payloads("home/gait/hall/#")
        assert home.first("homeassistant/device/hall/config")
        assert not home.payloads("home/gait/galleries/#")

        assert "hall: confirmed" in fleet.run("remove-node", "stolen")
        server.reload()
        eventually(lambda: refused(stolen.broker))
        held = retained(operator)
        assert not [topic for topic in held if "stolen" in topic]
        member = Member.of(stolen)
        with pytest.raises(Rejected):
            member.key_to(member.manifest_in(held[member.group.manifest]))
        fleet.settles_on("hall", gallery)


def test_joining_a_broker_changes_nothing_for_its_other_clients(tmp_path):
    """It has passwords and no access list, as Home Assistant's add-on has."""
    logins = {"homeassistant": "a", "zigbee2mqtt": "b", "gait": 'p@ss "\\ #é', "drive": "c:d"}
    (passwords := tmp_path / "passwords").touch(0o600)
    for login in logins.items():
        subprocess.run([program("mosquitto_passwd"), "-b", passwords, *login], check=True)
    with Mosquitto(tmp_path, f"password_file {passwords}") as server:
        fleet = Fleet(tmp_path, server.url.replace("//", f"//gait:{quote(logins['gait'])}@"))
        assert fleet.add("hall").broker.login == ("gait", logins["gait"])
        assert fleet.add("drive", "--login", "drive:c:d").broker.login == ("drive", "c:d")
        with Listener(Broker(server.url, "homeassistant", "a")) as home, fleet.node("hall"), fleet.node("drive"):
            assert fleet.run("push", fleet.gallery("Alice")).count("confirmed") == 2
            with Listener(Broker(server.url, "zigbee2mqtt", "b")) as other:
                other.publish("zigbee2mqtt/lamp", b"1")
            assert home.first("zigbee2mqtt/lamp")
            assert home.first("homeassistant/device/drive/config")
            assert "delete its login" in fleet.run("remove-node", "drive")
    assert not {"broker", "home-assistant.txt"} & {path.name for path in fleet.site.folder.iterdir()}


def test_the_manuals_lines_for_an_existing_access_list_are_enough(tmp_path, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/broker.md").read_text()
    (tmp_path / "acl").write_text("topic read #\n" + re.search(r"```\n(user .*?)```", manual, re.DOTALL)[1])
    with Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl") as server, Listener(server.url) as heard:
        fleet = Fleet(tmp_path, server.url.replace("//", "//gait:a@"))
        fleet.add("drive", "--login", "gait-drive:b")
        with fleet.node("hall"), fleet.node("drive"):
            assert fleet.run("push", fleet.gallery("Alice")).count("confirmed") == 2
            eventually(lambda: heard.json("homeassistant/device/drive/config") and heard.json("gait/hall/health"))
    assert not [health for health in heard.json("gait/+/health") if health["problems"]]


def test_a_password_that_is_left_out_is_asked_for_and_not_shown(tmp_path):
    site = ["--site", str(tmp_path / "site")]
    for command in (["init", "--broker", "mqtt://gait@127.0.0.1"], ["add-node", "hall", "--login", "own"]):
        output = ["-o", str(tmp_path / "hall.toml")] if "add-node" in command else []
        assert "hush" not in CliRunner().invoke(app, [*command, *output, *site], input="hush\n").output
    assert Site(tmp_path / "site").records.broker.login == ("gait", "hush")
    assert load_config(tmp_path / "hall.toml").broker.login == ("own", "hush")


def test_a_new_site_makes_no_second_homeassistant_and_an_older_one_keeps_its_own(tmp_path):
    fleet = Fleet(tmp_path, "mqtt://127.0.0.1")
    files = [tmp_path / "site/broker/passwords", tmp_path / "site/broker/acl"]
    assert not [file for file in files if re.search("^(user )?homeassistant", file.read_text(), re.MULTILINE)]
    records = tmp_path / "site/site.json"
    records.write_text(records.read_text().replace("gait-homeassistant", "homeassistant"))
    fleet.add("hall")
    assert {line.partition(":")[0] for line in files[0].read_text().split()} == {"gaitlab", "homeassistant", "hall"}
    assert re.findall("user (.*)", files[1].read_text()) == ["gaitlab", "homeassistant", "hall"]
