"""Downloads a release. It subscribes to a few chunks at a time, since brokers drop what a slow client cannot take."""

import time

from gaitnode.fleet.release import Download
from gaitnode.mqtt.link import Link, Message
from gaitnode.mqtt.topics import GroupTopics

PATIENCE = 5.0  # seconds without a good chunk, after which the holders are asked to publish again
_WINDOW = 32


class Fetcher:
    def __init__(self, link: Link, topics: GroupTopics, download: Download) -> None:
        self.download = download
        self.stuck = False
        self._link, self._topics = link, topics
        self._awaited: dict[str, int] = {}
        self._ask_for_more()

    @property
    def done(self) -> bool:
        return not self._awaited

    def connected(self) -> None:
        self._ask_for_more()

    def heard(self, message: Message) -> None:
        index = self._awaited.get(message.topic)
        if index is None or not self.download.take(index, message.payload):
            return
        del self._awaited[message.topic]
        self._progress, self.stuck = time.monotonic(), False
        if not self._awaited:
            self.cancel()
            self._ask_for_more()

    def tick(self) -> None:
        if self._awaited and time.monotonic() - self._progress > PATIENCE:
            self._progress, self.stuck = time.monotonic(), True
            self._link.publish(Message(self._topics.wanted, b"%d" % self.download.manifest.sequence))

    def cancel(self) -> None:
        self._link.unsubscribe(self._subscribed)

    def _ask_for_more(self) -> None:
        self._awaited = {self._topics.chunk(index): index for index in self.download.missing(_WINDOW)}
        self._subscribed, self._progress = list(self._awaited), time.monotonic()
        self._link.subscribe(self._subscribed)
