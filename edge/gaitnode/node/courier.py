"""Delivers the outbox's events, in order and at least once."""

from itertools import islice

import msgspec

from gaitnode.event import WalkEvent
from gaitnode.mqtt.link import Delivered, Link, Message
from gaitnode.node.outbox import Outbox

_WINDOW = 10  # events awaiting acknowledgement


class Courier:
    def __init__(self, link: Link, topic: str, outbox: Outbox) -> None:
        self._link, self._topic, self._outbox = link, topic, outbox
        self._sent: dict[int, Delivered] = {}

    def connected(self) -> None:
        self._settle()
        self._sent.clear()

    def deliver(self) -> list[WalkEvent]:
        """Returns the events that it has just sent."""
        self._settle()
        events = []
        for number, event in islice(self._outbox, _WINDOW):
            if number not in self._sent:
                if not (delivered := self._link.publish(Message(self._topic, msgspec.json.encode(event)))):
                    break
                self._sent[number] = delivered
                events.append(event)
        return events

    def _settle(self) -> None:
        for number in [number for number, delivered in self._sent.items() if delivered()]:
            del self._sent[number]
            self._outbox.remove(number)
