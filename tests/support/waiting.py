"""For tests of servers and other processes."""

import socket
import time

PATIENCE = 60  # seconds; only a failing test waits this long


def eventually(check):
    """The first true value of `check()`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
