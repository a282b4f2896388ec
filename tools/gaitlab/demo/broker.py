"""An MQTT broker inside this process, for the demo alone."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker

from gaitnode.system import in_background

_HOST = "127.0.0.1"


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
            broker = Broker(config)  # it binds itself to the loop that is running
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
