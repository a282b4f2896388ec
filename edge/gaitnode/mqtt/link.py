"""A connection to the broker that mends itself. The only module that knows paho."""

import contextlib
import logging
import math
import queue
import random
import ssl
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from gaitnode.errors import GaitError
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.tls import tls_context

log = logging.getLogger(__name__)

LARGEST_PAYLOAD = 120_000  # bytes; with its topic, under the 128 KB packet cap of the strictest brokers
_QUEUE = 500  # messages each way. A full inbox stops reading the socket; a full outgoing queue refuses the newest
IN_FLIGHT = 10  # messages awaiting acknowledgement; under MQTT 5 some brokers hang up on more
_KEEPALIVE = 20
_MQTT_5_PATIENCE = 5.0  # seconds; a broker without it may wait for the rest of what it misreads
_FIRST_RETRY, SLOWEST_RETRY = 0.25, 10.0  # seconds
_STEADY_SECONDS = 30.0
_CLASH_DROPS = 3


@dataclass
class Delivered:
    """Call it to ask whether the broker has taken a message yet."""

    topic: str
    taken: bool = False
    refusal: str | None = None  # why it never will

    def __call__(self) -> bool:
        return self.taken


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool = False


class Connected:
    """A new session has begun: it has no subscriptions, and what the last one had not delivered is gone.

    It also comes when the broker starts to take what it had refused, so that all is published again.
    """


class Link:
    """Use as a context manager, and call `receive` from one thread."""

    def __init__(self, broker: Broker, client_id: str, farewell: Message | None = None) -> None:
        """`farewell` is published when the link ends, by the broker if we cannot."""
        self.problem: str | None = None  # why the last attempt to connect failed
        self._broker, self._farewell = broker, farewell
        self._client_id = client_id.replace("/", ":")  # Mosquitto with a login plugin denies everything to such an id
        self._tls = tls_context(broker)
        self._client: Client | None = None
        self._announced: Client | None = None  # the one that `receive` last told of
        self._connected_at = 0.0
        self._quick_drops = 0
        self._refusals: dict[str, str] = {}  # by topic, in this session
        self._allowed_anew = False
        self._pairing = threading.Lock()
        self._inbox: queue.Queue[Message | Client | None] = queue.Queue(_QUEUE)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="link", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if client := self._client:
            if self._farewell:
                self.publish(self._farewell)
            client.disconnect()
            self._thread.join(0.3)

    @property
    def connected(self) -> bool:
        return self._client is not None

    @property
    def clash(self) -> str | None:
        """Two clients with one id evict each other without end."""
        steady = self.connected and time.monotonic() - self._connected_at > _STEADY_SECONDS
        if steady or self._quick_drops < _CLASH_DROPS:
            return None
        return "the broker keeps dropping this node: does another node have the same id?"

    @property
    def refusal(self) -> str | None:
        """Of the first topic that the broker refused, and has not taken since."""
        return next(iter(self._refusals.copy().values()), None)

    def await_connection(self, timeout: float) -> None:
        """For a command, which should fail with the first problem rather than keep trying."""
        deadline = time.monotonic() + timeout
        while not self.problem and (left := deadline - time.monotonic()) > 0:
            if isinstance(self.receive(left), Connected):
                return
        raise GaitError(self.problem or f"the broker {self._broker.address} does not answer")

    def receive(self, timeout: float) -> Message | Connected | None:
        """None after `timeout` seconds, or sooner if something was delivered or `wake` was called."""
        if self._allowed_anew:
            self._allowed_anew = False
            return Connected()
        try:
            news = self._inbox.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None
        if isinstance(news, Client):
            self._announced = news
            return Connected()
        return news

    def wake(self) -> None:
        if self._inbox.empty():
            with contextlib.suppress(queue.Full):
                self._inbox.put_nowait(None)

    def publish(self, message: Message) -> Delivered | None:
        """At QoS 1. None if it cannot be sent now, as in a session that `receive` has yet to tell of."""
        if len(message.payload) > LARGEST_PAYLOAD:
            raise ValueError(f"a message for {message.topic} is over {LARGEST_PAYLOAD} bytes")
        if not (client := self._client) or client is not self._announced:
            return None
        sending = client.publish(message.topic, message.payload, qos=1, retain=message.retained)
        if sending.rc != MQTTErrorCode.MQTT_ERR_SUCCESS:
            return None
        self._pair(client, sending.mid, delivered := Delivered(message.topic))
        return delivered

    def subscribe(self, topics: Iterable[str]) -> None:
        """For this session. Subscribing again brings the retained messages again."""
        if (client := self._client) and (wanted := [(topic, 1) for topic in topics]):
            client.subscribe(wanted)

    def unsubscribe(self, topics: Iterable[str]) -> None:
        if (client := self._client) and (unwanted := list(topics)):
            client.unsubscribe(unwanted)

    def _keep_connected(self) -> None:
        pause = _FIRST_RETRY
        while not self._closing.is_set():
            try:
                self._connect()
            except ssl.SSLError as error:
                self._fail(f"TLS with the broker {self._broker.address} failed: {error.strerror or error}")
            except Exception as error:  # whatever it was, the next attempt may work
                self._fail(f"the broker {self._broker.address} is unreachable: {error}")
            if self._client:
                self._client = None
                steady = time.monotonic() - self._connected_at > _STEADY_SECONDS
                self._quick_drops = 0 if steady else self._quick_drops + 1
                pause = _FIRST_RETRY if steady else pause
                self._fail(self.clash or f"lost the connection to the broker {self._broker.address}")
            self._closing.wait(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, SLOWEST_RETRY)

    def _connect(self) -> None:
        """MQTT 5 where the broker has it. In 3.1.1 it cannot say that it refused a message, and acknowledges it."""
        answer = self._run_session(MQTTProtocolVersion.MQTTv5)
        if (answer is None or answer.getName() == "Unsupported protocol version") and not self._closing.is_set():
            answer = self._run_session(MQTTProtocolVersion.MQTTv311)
        address = self._broker.address
        if answer is None:
            self._fail(f"the broker {address} hung up: does it want TLS (mqtts://), or a client certificate?")
        elif answer.is_failure:
            self._fail(
                f"the broker {address} refused the login ({answer}): check the password, and that the broker has it"
            )

    def _run_session(self, protocol: MQTTProtocolVersion) -> ReasonCode | None:
        """Until it ends. Returns the broker's answer to the login.

        With a new client each time: paho's own reconnection would resend messages that we may have withdrawn.
        """
        client = Client(
            CallbackAPIVersion.VERSION2, self._client_id, userdata={}, protocol=protocol, reconnect_on_failure=False
        )
        client.max_inflight_messages_set(IN_FLIGHT)
        client.max_queued_messages_set(_QUEUE)
        client.username_pw_set(*self._broker.login)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._farewell:
            client.will_set(self._farewell.topic, self._farewell.payload, qos=1, retain=self._farewell.retained)
        answers: list[ReasonCode] = []

        def on_connect(client: Client, _data: None, _flags: object, answer: ReasonCode, _properties: object) -> None:
            answers.append(answer)
            if not answer.is_failure:
                log.info("connected to the broker %s", self._broker.address)
                self._refusals = {}
                self._client, self._connected_at, self.problem = client, time.monotonic(), None
                self._inbox.put(client)

        client.on_connect = on_connect
        client.on_message = lambda _client, _data, message: self._take(message)
        client.on_publish = lambda _client, _data, number, answer, _properties: self._pair(client, number, answer)
        client.on_socket_register_write = lambda *_: None  # with this set, only our thread writes to the socket
        address = self._broker.address
        client.connect(address.host, address.port, _KEEPALIVE)
        deadline = time.monotonic() + (_MQTT_5_PATIENCE if protocol == MQTTProtocolVersion.MQTTv5 else math.inf)
        while client.loop(timeout=2) == MQTTErrorCode.MQTT_ERR_SUCCESS:
            if not self._client and (self._closing.is_set() or time.monotonic() > deadline):
                client.disconnect()
        return answers[0] if answers else None

    def _pair(self, client: Client, number: int, half: Delivered | ReasonCode) -> None:
        """Matches a message with the broker's answer to it, which may get here first."""
        with self._pairing:
            waiting: dict[int, Delivered | ReasonCode] = client.user_data_get()
            match waiting.pop(number, None), half:
                case (Delivered() as sent, ReasonCode() as answer) | (ReasonCode() as answer, Delivered() as sent):
                    self._settle(sent, answer)
                case _:
                    waiting[number] = half

    def _settle(self, sent: Delivered, answer: ReasonCode) -> None:
        if answer.is_failure:
            sent.refusal = self._refusals[sent.topic] = (
                f"the broker refuses messages on {sent.topic} ({answer}): check that its access list allows them"
            )
        else:
            sent.taken = True
            if sent.topic in self._refusals:
                self._refusals, self._allowed_anew = {}, True
        self.wake()

    def _take(self, message: MQTTMessage) -> None:
        if len(message.payload) > LARGEST_PAYLOAD:
            log.warning("ignored a message of over %d bytes", LARGEST_PAYLOAD)
        elif not self._closing.is_set():
            self._inbox.put(Message(message.topic, bytes(message.payload), message.retain))

    def _fail(self, problem: str) -> None:
        self.problem = problem
        self.wake()
