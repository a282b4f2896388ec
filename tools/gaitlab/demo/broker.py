"""An MQTT broker inside this process, for the demo alone."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gaitnode.errors import GaitError

_HOST = "127.0.0.1"


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yields its URL. It listens on loopback, and asks for no password."""
    try:
        from amqtt.broker import Broker
    except ImportError as error:
        raise GaitError("the demo needs a broker: install gaitnode with its [lab] extra") from error

    with socket.create_server((_HOST, 0)) as probe:
        place = f"{_HOST}:{probe.getsockname()[1]}"
    config = {
        "listeners": {"default": {"type": "tcp", "bind": place}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    loop = asyncio.new_event_loop()
    broker = Broker(config, loop)
    loop.run_until_complete(broker.start())
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        yield f"mqtt://{place}"
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
