"""How to reach the broker."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from gaitnode.errors import GaitError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_TOPIC_PREFIX = re.compile(r"[\w.-]+(/[\w.-]+)*")


class Address(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


class Broker(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    url: str
    username: str | None = None
    password: str | None = None
    ca_file: Path | None = None  # without it, the system's authorities are trusted
    cert_file: Path | None = None
    key_file: Path | None = None
    prefix: str = "gait"
    discovery_prefix: str = "homeassistant"  # empty: announce nothing

    def __post_init__(self) -> None:
        if self.address.scheme != "mqtts" and (self.ca_file or self.cert_file):
            raise GaitError("a `ca_file` or `cert_file` needs a broker `url` that starts with mqtts://")
        if self.key_file and not self.cert_file:
            raise GaitError("the broker's `key_file` needs a `cert_file`")
        if self.password and not self.login[0]:
            raise GaitError("the broker's `password` needs a `username`")
        for key, value in {"prefix": self.prefix, "discovery_prefix": self.discovery_prefix or "none"}.items():
            if not _TOPIC_PREFIX.fullmatch(value):
                raise GaitError(f"`{key}` must be words joined by slashes, such as home/gait, not {value!r}")

    @property
    def address(self) -> Address:
        """Safe to show, unlike `url`, which may hold a password."""
        scheme, _, place = self._split_url()
        try:
            parts = urlsplit(f"//{place}")
            if scheme in _PORTS and parts.hostname and not parts.path.strip("/"):
                return Address(scheme, parts.hostname, parts.port or _PORTS[scheme])
        except ValueError:
            pass
        raise GaitError("the broker's `url` must look like mqtt://host:1883 or mqtts://host:8883")

    @property
    def login(self) -> tuple[str | None, str | None]:
        username, _, password = self._split_url()[1].partition(":")
        return self.username or unquote(username) or None, self.password or unquote(password) or None

    def _split_url(self) -> tuple[str, str, str]:
        """By hand, because a URL parser ends the host at any `/`, `?` or `#` in the password."""
        scheme, separator, rest = self.url.strip().partition("://")
        login, _, place = (rest if separator else scheme).rpartition("@")
        return scheme.lower() if separator else "mqtt", login, place
