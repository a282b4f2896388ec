"""The shipped broker config, with the passwords and access list that a site writes."""

from pathlib import Path

import msgspec
import pytest

from gaitnode.fleet.signing import Rejected
from gaitnode.fleet.store import Member
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Link
from tests.support.broker import Listener, Mosquitto, certificate, retained
from tests.support.fleet import Fleet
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
