"""A real Mosquitto on loopback, and a client that records what passes through it."""

import getpass
import json
import signal
import socket
import subprocess
import threading
import uuid

from paho.mqtt import publish
from paho.mqtt.client import topic_matches_sub

from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Connected, Link, Message
from tests.support.needs import program
from tests.support.waiting import eventually, free_port


def certificate(folder, name, address="127.0.0.1", authority=None):
    """Self-signed, unless `authority` is another certificate and its key."""
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = f"req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN={name}"
    extras = ["-out", cert, "-keyout", key]
    extras += ["-addext", f"subjectAltName=IP:{address}"] if address else []
    extras += ["-CA", authority[0], "-CAkey", authority[1]] if authority else []
    subprocess.run([program("openssl"), *request.split(), *extras], check=True, capture_output=True)
    return cert, key


class Mosquitto:
    """It has no persistence, so `stop` then `start` loses the retained messages."""

    def __init__(self, folder, settings="allow_anonymous true\nmax_packet_size 131072\nset_tcp_nodelay true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = settings
        self._program, self._config, self._process = program("mosquitto"), folder / "mosquitto.conf", None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{self.settings}\n")
        with self._config.with_suffix(".log").open("a") as log:
            self._process = subprocess.Popen([self._program, "-c", self._config], stdout=log, stderr=log)
        eventually(self._listening)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def reload(self):
        self._process.send_signal(signal.SIGHUP)

    def publish(self, topic, payload):
        """Retained, by a client that is not ours and so will send anything."""
        publish.single(topic, payload, qos=1, retain=True, hostname="127.0.0.1", port=self.port)

    def _listening(self):
        assert self._process.poll() is None, self._config.with_suffix(".log").read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0


class Listener:
    """Subscribed to everything from the moment it is entered."""

    def __init__(self, broker):
        self.messages = []
        broker = Broker(broker) if isinstance(broker, str) else broker
        self._link, self._marker = Link(broker, uuid.uuid4().hex), f"{broker.prefix}/tests/marker/{uuid.uuid4().hex}"
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._open, self._subscribed = True, False

    def __enter__(self):
        self._link.__enter__()
        self._thread.start()
        eventually(lambda: self._subscribed)
        self.publish(self._marker, b"")
        return self

    def __exit__(self, *_):
        self._open = False
        self._link.wake()
        self._thread.join()
        self._link.__exit__()

    def publish(self, topic, payload, retained=False):
        """Returns whether the broker took it."""
        delivered = eventually(lambda: self._link.publish(Message(topic, payload, retained)))
        eventually(lambda: delivered() or delivered.refusal)
        return delivered()

    def catch_up(self):
        """Wait for the retained messages, which come before the marker that was sent on entering."""
        eventually(lambda: self.payloads(self._marker))

    def payloads(self, topic):
        return [message.payload for message in self.messages[:] if topic_matches_sub(topic, message.topic)]

    def json(self, topic):
        return [json.loads(payload) for payload in self.payloads(topic) if payload]

    def first(self, topic, check=bool):
        """Wait for a JSON message that passes the check."""
        return eventually(lambda: next(filter(check, self.json(topic)), None))

    def _listen(self):
        while self._open:
            news = self._link.receive(0.2)
            if isinstance(news, Connected):
                self._link.subscribe(["#"])
                self._subscribed = True
            elif news:
                self.messages.append(news)


def retained(broker):
    """What the broker holds now, by topic."""
    with Listener(broker) as listener:
        listener.catch_up()
        return {message.topic: message.payload for message in listener.messages if message.retained}
