import ssl
import subprocess

import amqtt.broker
import pytest

from gaitlab.demo.broker import embedded_broker
from gaitnode.errors import GaitError
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Connected, Link, Message
from tests.support.broker import Mosquitto, certificate
from tests.support.needs import program
from tests.support.waiting import PATIENCE, eventually, free_port


def outcome(broker):
    with Link(broker, "test") as link:
        return eventually(lambda: link.problem or (link.connected and "connected"))


def test_unreachable_and_refused_are_told_apart(tmp_path):
    password = "p@ss: #/wörd"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "passwords", "me", password], check=True)
    with Mosquitto(tmp_path, f"password_file {tmp_path}/passwords") as server:
        assert outcome(Broker(server.url, "me", password)) == "connected"
        refusal = outcome(Broker(server.url.replace("//", "//me:wrong-one@")))
    assert "refused the login" in refusal
    assert "wrong-one" not in refusal
    assert "unreachable" in outcome(Broker(f"mqtt://127.0.0.1:{free_port()}"))


def test_tls_checks_the_broker_and_shows_a_client_certificate(tmp_path):
    (cert, key), (own_cert, own_key) = certificate(tmp_path, "broker"), certificate(tmp_path, "hall")
    settings = f"certfile {cert}\nkeyfile {key}\ncafile {own_cert}\nrequire_certificate true\n"
    with Mosquitto(tmp_path, settings + "use_identity_as_username true") as server:
        url = server.url.replace("mqtt", "mqtts")
        assert outcome(Broker(url, ca_file=cert, cert_file=own_cert, key_file=own_key)) == "connected"
        assert "certificate" in outcome(Broker(url, ca_file=cert))
        assert "certificate verify failed" in outcome(Broker(url, cert_file=own_cert, key_file=own_key))
        assert "mismatch" in outcome(Broker(url.replace("127.0.0.1", "localhost"), ca_file=cert))
        assert "mqtts://" in outcome(Broker(server.url))
    with pytest.raises(GaitError, match=r"absent\.crt"):
        Link(Broker(url, ca_file=tmp_path / "absent.crt"), "test")


def test_certificates_without_extensions_connect_under_python_3_13s_rules(tmp_path, monkeypatch):
    def strict(usual=ssl.create_default_context, **settings):
        context = usual(**settings)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    (ca, ca_key), (other, _) = certificate(tmp_path, "authority", None), certificate(tmp_path, "other")
    for step in (
        f"req -new -key {ca_key} -subj /CN=localhost -out broker.csr",
        f"x509 -req -in broker.csr -CA {ca} -CAkey {ca_key} -CAcreateserial -out broker.crt",
    ):
        subprocess.run([program("openssl"), *step.split()], cwd=tmp_path, check=True, capture_output=True)
    with Mosquitto(tmp_path, f"certfile {tmp_path}/broker.crt\nkeyfile {ca_key}\nallow_anonymous true") as server:
        assert outcome(Broker(f"mqtts://localhost:{server.port}", ca_file=ca)) == "connected"
        assert "verify failed" in outcome(Broker(f"mqtts://localhost:{server.port}", ca_file=other))
        assert "mismatch" in outcome(Broker(f"mqtts://127.0.0.1:{server.port}", ca_file=ca))


def test_two_clients_with_one_id_say_so(tmp_path):
    with Mosquitto(tmp_path) as server, Link(Broker(server.url), "same") as a, Link(Broker(server.url), "same") as b:
        assert "same id" in eventually(lambda: a.clash or b.clash)


def test_nothing_is_sent_in_a_session_before_its_user_knows_of_it(tmp_path):
    """Or a node would send queued names before it has asked who was forgotten."""
    with Mosquitto(tmp_path) as server, Link(Broker(server.url), "test") as link:
        eventually(lambda: link.connected)
        assert not link.publish(Message("topic", b"early"))
        eventually(lambda: isinstance(link.receive(0), Connected))
        eventually(link.publish(Message("topic", b"in time")))


def test_a_login_that_may_only_write_is_told_what_was_taken_and_what_was_refused(tmp_path):
    (tmp_path / "acl").write_text("topic write allowed\n")
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl") as server,
        Link(Broker(server.url), "a") as link,
    ):
        link.await_connection(PATIENCE)
        denied, allowed = (link.publish(Message(topic, b".")) for topic in ("denied", "allowed"))
        eventually(allowed)
        assert not denied()
        assert "refuses messages on denied (Not authorized)" in denied.refusal == link.refusal


@pytest.mark.parametrize("prompt", [True, False])
def test_a_broker_without_mqtt_5_works_whether_it_hangs_up_on_it_or_waits(prompt, monkeypatch):
    if not prompt:
        monkeypatch.setattr("gaitlab.demo.broker._PromptBroker", amqtt.broker.Broker)
    monkeypatch.setattr("gaitnode.mqtt.link._MQTT_5_PATIENCE", 600 if prompt else 0)
    with embedded_broker() as url, Link(Broker(url), "gaitnode/gait/hall", Message("will", b"offline")) as link:
        link.await_connection(15)  # the keep-alive would end the wait after 20 s
        eventually(link.publish(Message("topic", b".")))


def test_no_client_id_holds_a_slash(tmp_path):
    with Mosquitto(tmp_path) as server, Link(Broker(server.url), "gaitnode/home/gait/hall") as link:
        link.await_connection(PATIENCE)
        eventually(lambda: " as gaitnode:home:gait:hall " in (tmp_path / "mosquitto.log").read_text())
