"""Text from outside, such as a file's name, made fit to store and to show."""

import logging
import re

# Control characters but for tab and newline, and the marks that reverse the rest of a line.
_STEERS_A_TERMINAL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_utf8(name: str) -> str:
    """A file's name may hold any bytes, but JSON and MessagePack take only UTF-8. The others are escaped."""
    return name.encode(errors="backslashreplace").decode()


def printable(text: str) -> str:
    """With whatever could steer a terminal spelt out. The spelling is JSON's, so JSON keeps its meaning."""
    return _STEERS_A_TERMINAL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))
