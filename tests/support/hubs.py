"""A site's hub as a process, and a node's part played by hand, for tests that need no camera."""

import subprocess
import sys
from contextlib import contextmanager

import msgspec

from gaitlab.database import Database
from gaitlab.hub import history
from gaitnode.fleet.messages import Report, SealedReport
from gaitnode.fleet.signing import sealed, signed
from gaitnode.fleet.store import Member


@contextmanager
def hub_process(folder):
    command = [sys.executable, "-c", "from gaitlab.cli import main; main()", "hub", "--site", folder]
    with subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert "The hub is running" in process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.kill()


def report(config, event, walk=None, *, sequence=2**40, age=0.0):
    """The topic and payload that this node would send."""
    member = Member.of(config)
    box = walk and sealed(member.site, msgspec.msgpack.encode(walk))
    envelope = SealedReport(event.id, sealed(member.site, msgspec.msgpack.encode(Report(event, sequence, box, age))))
    return member.topics.report, signed(member.key, member.topics.report, envelope)


def recorded(fleet):
    return list(history.entries(Database(fleet.folder / "site")))


def with_silhouettes(fleet):
    """The ids of the events whose silhouettes the hub holds."""
    with Database(fleet.folder / "site").reading() as connection:
        return {walk for (walk,) in connection.execute("SELECT id FROM kept")}
