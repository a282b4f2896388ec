"""The one shape of every part that talks through a `Link`."""

from collections.abc import Sequence

from gaitnode.mqtt.link import Connected, Message


class Handler:
    """Override what is needed. All calls come from the thread that receives, so none may block."""

    def connected(self) -> None:
        """A session has begun: subscribe, and publish again whatever the broker may have lost."""

    def heard(self, message: Message) -> None:
        """Any message on the link, including those that other handlers subscribed to."""

    def tick(self) -> None:
        """After each of the above, and now and then when nothing happens."""

    def problem(self) -> str | None:
        """What is wrong at present, for the log and the node's health."""
        return None


def dispatch(news: Message | Connected | None, handlers: Sequence[Handler]) -> None:
    """Pass on what `Link.receive` gave, then tick, both in the order of `handlers`."""
    for handler in handlers:
        if isinstance(news, Connected):
            handler.connected()
        elif news:
            handler.heard(news)
    for handler in handlers:
        handler.tick()
