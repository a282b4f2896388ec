"""An MQTT broker inside this process, for the demo alone."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker

from gaitnode.system import in_background

_HOST = "127.0.0.1"


class _PromptBroker(Broker):  # type: ignore[misc]
    async def stream_connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, **more: str) -> None:
        """Hangs up on MQTT 5, so that the client tries 3.1.1 at once. amqtt would misread it, and wait for more."""
        login = await reader.read(2**16)
        if b"\0\4MQTT\4" in login:
            reader.feed_data(login)
            await super().stream_connected(reader, writer, **more)
        else:
            writer.close()


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yields its URL. It listens on loopback, and asks for no password."""
    with socket.create_server((_HOST, 0)) as probe:
        place = f"{_HOST}:{probe.getsockname()[1]}"
    config = {
        "listeners": {"default": {"type": "tcp", "bind": place}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    ready, done = threading.Event(), threading.Event()

    async def serve() -> None:
        try:
            broker = _PromptBroker(config)  # it binds itself to the loop that is running
            await broker.start()
        finally:
            ready.set()
        await asyncio.to_thread(done.wait)
        await broker.shutdown()

    serving = in_background(lambda: asyncio.run(serve()))
    ready.wait()
    try:
        yield f"mqtt://{place}"
    finally:
        done.set()
        serving.result()
