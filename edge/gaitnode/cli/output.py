"""All that either command prints goes through here or through the log, so that no name can steer the terminal."""

import sys

from gaitnode.text import printable


def say(text: str = "", *, err: bool = False) -> None:
    """At once, for whoever reads a pipe. `err`: on stderr."""
    print(printable(text), file=sys.stderr if err else sys.stdout, flush=True)


def say_json(value: object) -> None:
    """One line of UTF-8, whatever the terminal's encoding."""
    import msgspec

    sys.stdout.buffer.write(printable(msgspec.json.encode(value).decode()).encode() + b"\n")
    sys.stdout.flush()
