"""Keeps a group's gallery on the broker. The workstation does so while it pushes, and the nodes ever after."""

import logging
import math
import random
import time
from collections import deque
from collections.abc import Callable, Iterator

from nacl.signing import VerifyKey

from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Manifest
from gaitnode.fleet.release import Release, chunks_in
from gaitnode.fleet.signing import Rejected, verified
from gaitnode.mqtt.link import Delivered, Link, Message
from gaitnode.mqtt.topics import GroupTopics

log = logging.getLogger(__name__)

REPAIR_DELAY = 3.0  # seconds at most; holders wait at random, and stand down when they see another begin
_CALM_SECONDS = 300.0  # each repair this recent doubles the delay, so that nobody can keep a node uploading
_WINDOW = 16  # chunks awaiting acknowledgement


class Keeper:
    def __init__(self, link: Link, topics: GroupTopics, site: VerifyKey, newest: int = 0) -> None:
        self.newest = newest  # the highest sequence ever seen; nothing older is taken or published
        self.delivered = 0  # messages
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

    def heard(self, message: Message) -> Manifest | None:
        """Returns a manifest that is genuine and not outdated."""
        if message.topic == self._topics.wanted and message.payload == b"%d" % self._sequence and not self.busy:
            self._plan_repair()
        if message.topic != self._topics.manifest:
            return None
        try:
            manifest = verified(self._site, message.topic, message.payload, Manifest)
        except Rejected as error:
            log.warning("ignored a manifest: %s", error)
            manifest = None
        if not manifest or manifest.sequence < self.newest:
            self._plan_repair()
            return None
        self.newest, self._due = manifest.sequence, math.inf
        if self.newest > self._sequence:
            self._unsent = None
        return manifest

    def tick(self) -> None:
        while self._sent and self._sent[0]():
            self._sent.popleft()
            self.delivered += 1
        if not self.busy and self._link.connected and (now := time.monotonic()) >= self._due:
            self._due = math.inf
            if self._read and self._sequence == self.newest:
                self._repairs.append(now)
                self._unsent = self._repair(self._read)
        while self._unsent and len(self._sent) < _WINDOW:
            if not (message := next(self._unsent, None)):
                self._unsent = None
            else:  # what cannot be sent keeps us busy until the next connection
                self._sent.append(self._link.publish(message) or (lambda: False))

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
