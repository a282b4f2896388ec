"""Moving a release through the broker, which retains its manifest and its chunks."""

import logging
import math
import random
import time
from collections import deque
from collections.abc import Callable, Iterator

from nacl.signing import VerifyKey

from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Manifest
from gaitnode.fleet.release import Download, Release, chunks_in
from gaitnode.fleet.signing import Rejected, verified
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Delivered, Link, Message
from gaitnode.mqtt.topics import GroupTopics

log = logging.getLogger(__name__)

REPAIR_DELAY = 3.0  # seconds at most; holders wait at random, and stand down when they see another begin
_CALM_SECONDS = 300.0  # each repair this recent doubles the delay, so that nobody can keep a node uploading
_UPLOAD_WINDOW = 16  # chunks awaiting acknowledgement
_DOWNLOAD_WINDOW = 32  # chunks subscribed to
CHUNK_WAIT = 5.0  # seconds without a good chunk, after which the holders are asked to publish again


class Uploader(Handler):
    """Keeps a group's release on the broker. The workstation does so while it pushes, and the nodes ever after."""

    def __init__(self, link: Link, topics: GroupTopics, site: VerifyKey, newest: int = 0) -> None:
        self.newest = newest  # the highest sequence ever seen; nothing older is taken or published
        self.delivered = 0  # messages
        self.on_manifest: Callable[[Message, Manifest], None] | None = None  # for one that is genuine and not outdated
        self._link, self._topics, self._site = link, topics, site
        self._sequence, self._signed = 0, b""
        self._read: Callable[[], Release] | None = None
        self._due = math.inf
        self._repairs: deque[float] = deque(maxlen=4)
        self._unsent: Iterator[Message] | None = None
        self._sent: deque[Delivered] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._unsent or self._sent)

    def hold(self, sequence: int, signed: bytes, read: Callable[[], Release]) -> None:
        """Look after this release from now on. `read` is called only when it has to be published."""
        self._sequence, self._signed, self._read = sequence, signed, read
        self.newest = max(self.newest, sequence)

    def publish(self, release: Release) -> None:
        self.hold(release.manifest.sequence, release.signed, lambda: release)
        self._unsent = self._messages(release)

    def connected(self) -> None:
        self._unsent = None
        self._sent.clear()
        self._link.subscribe([self._topics.manifest, self._topics.wanted])
        self._plan_repair()  # the retained manifest calls it off, if the broker still has it

    def heard(self, message: Message) -> None:
        if message.topic == self._topics.wanted and message.payload == b"%d" % self._sequence and not self.busy:
            self._plan_repair()
        if message.topic != self._topics.manifest:
            return
        try:
            manifest = verified(self._site, message.topic, message.payload, Manifest)
        except Rejected as error:
            log.warning("ignored a manifest: %s", error)
            manifest = None
        if not manifest or manifest.sequence < self.newest:
            self._plan_repair()
            return
        self.newest, self._due = manifest.sequence, math.inf
        if self.newest > self._sequence:
            self._unsent = None
        if self.on_manifest:
            self.on_manifest(message, manifest)

    def tick(self) -> None:
        while self._sent and self._sent[0]():
            self._sent.popleft()
            self.delivered += 1
        read = self._read if self._sequence == self.newest else None
        if read and not self.busy and self._link.connected and (now := time.monotonic()) >= self._due:
            self._due = math.inf
            self._repairs.append(now)
            self._unsent = self._repair(read)
        while self._unsent and len(self._sent) < _UPLOAD_WINDOW:
            if not (message := next(self._unsent, None)):
                self._unsent = None
            else:  # what cannot be sent keeps us busy until the next connection
                self._sent.append(self._link.publish(message) or Delivered(message.topic))

    def _plan_repair(self) -> None:
        if self._due == math.inf:
            now = time.monotonic()
            recent = sum(now - repair < _CALM_SECONDS for repair in self._repairs)
            self._due = now + REPAIR_DELAY * random.uniform(0.3, 1) * 2**recent

    def _repair(self, read: Callable[[], Release]) -> Iterator[Message]:
        log.info("publishing the gallery again, since the broker lacks it")
        yield Message(self._topics.manifest, self._signed, retained=True)  # at once, so that the others stand down
        try:
            yield from self._messages(read())
        except GaitError as error:
            log.warning("cannot publish the stored gallery: %s", error)
            self._read = None

    def _messages(self, release: Release) -> Iterator[Message]:
        """Chunks beyond the last are cleared: they are left from a larger gallery."""
        count = chunks_in(release.manifest.size)
        for index in range(release.manifest.span):
            yield Message(self._topics.chunk(index), release.chunk(index) if index < count else b"", retained=True)
        yield Message(self._topics.manifest, release.signed, retained=True)


class Downloader(Handler):
    """Fetches one release at a time, a few chunks at once, since brokers drop what a slow client cannot take."""

    def __init__(self, link: Link, topics: GroupTopics) -> None:
        self.download: Download | None = None
        self._link, self._topics = link, topics
        self._awaited: dict[str, int] = {}  # each chunk's index, by topic
        self._subscribed: list[str] = []
        self._progress, self._stuck = 0.0, False

    def fetch(self, download: Download | None) -> None:
        """In place of the one under way."""
        self.download, self._stuck = download, False
        self._ask_for_more()

    def finished(self) -> Download | None:
        """Hands over the download, once it is whole."""
        if self._awaited:
            return None
        download, self.download = self.download, None
        return download

    def connected(self) -> None:
        self._ask_for_more()

    def heard(self, message: Message) -> None:
        index = self._awaited.get(message.topic)
        if index is None or not (self.download and self.download.take(index, message.payload)):
            return
        del self._awaited[message.topic]
        self._progress, self._stuck = time.monotonic(), False
        if not self._awaited:
            self._ask_for_more()

    def tick(self) -> None:
        if self.download and self._awaited and time.monotonic() - self._progress > CHUNK_WAIT:
            self._progress, self._stuck = time.monotonic(), True
            self._link.publish(Message(self._topics.wanted, b"%d" % self.download.manifest.sequence))

    def problem(self) -> str | None:
        lack = "the broker lacks part of the pushed gallery; if no other node has it, push again"
        return lack if self._stuck else None

    def _ask_for_more(self) -> None:
        self._link.unsubscribe(self._subscribed)
        missing = self.download.missing(_DOWNLOAD_WINDOW) if self.download else []
        self._awaited = {self._topics.chunk(index): index for index in missing}
        self._subscribed, self._progress = list(self._awaited), time.monotonic()
        self._link.subscribe(self._subscribed)
