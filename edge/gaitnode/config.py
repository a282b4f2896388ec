"""The node's settings: node.toml, overridden by flags."""

import os
import re
import socket
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from gaitnode.errors import GaitError
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.topics import checked_id
from gaitnode.network import DEFAULT_RUNTIME, Runtime
from gaitnode.video.address import secrets_in

Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Key = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]  # base64 in the file

DEFAULT_GROUP = "default"

_TEXT_OR_HARD_SPACE = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|\xa0""")
_BACKSLASH = "text with a backslash needs single quotes, as in 'a\\b'"
_DIGITS = 'this is text, so it needs quotes, as in "1234"'
_PLAINER = {
    "Object contains unknown field": "unknown setting",
    "Object missing required field": "missing setting",
    "Cannot overwrite a value": "a setting is given twice",
    "`$.": "`",
    "Invalid value": 'write text in straight quotes, as in "hall", and a number as in 0.01',
    "Invalid hex value": _BACKSLASH,
    "Unescaped '\\' in a string": _BACKSLASH,
    "Expected `str`, got `int`": _DIGITS,
    "Expected `str | null`, got `int`": _DIGITS,
}


class CameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str = ""
    username: str | None = None
    password: str | None = None
    ca_file: Path | None = None  # without it, the system's authorities are trusted
    fps: Annotated[float, msgspec.Meta(ge=1, le=240)] | None = None
    ignore: tuple[tuple[Fraction, Fraction, Fraction, Fraction], ...] = ()

    def __post_init__(self) -> None:
        if self.password and not self.username and "@" not in self.source:
            raise GaitError("the camera's `password` needs a `username`")
        for left, top, right, bottom in self.ignore:
            if left >= right or top >= bottom:
                raise GaitError(f"`ignore` takes [left, top, right, bottom]; {[left, top, right, bottom]} is empty")


class FleetSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    site_key: Key  # public
    node_key: Key  # secret
    group: str = DEFAULT_GROUP

    def __post_init__(self) -> None:
        checked_id(self.group, "a `group`")


def _host_id() -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().partition(".")[0])


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str = msgspec.field(default_factory=_host_id)
    state_dir: Path | None = None
    gallery: Path | None = None
    false_name_rate: Annotated[float, msgspec.Meta(gt=0, le=0.5)] = 0.01
    runtime: Runtime = DEFAULT_RUNTIME
    camera: CameraSettings = CameraSettings()
    broker: Broker | None = None
    fleet: FleetSettings | None = None

    def __post_init__(self) -> None:
        checked_id(self.id, "a node's `id`")
        if self.fleet and not self.broker:
            raise GaitError("[fleet] needs a [broker] with a `url`")

    @property
    def state(self) -> Path:
        """Where the node keeps its galleries and unsent events."""
        default = os.environ.get("STATE_DIRECTORY") or Path.home() / ".local/state/gaitnode" / self.id
        return self.state_dir or Path(default)

    @property
    def secrets(self) -> list[str]:
        passwords = (self.camera.password, *secrets_in(self.camera.source), self.broker and self.broker.login[1])
        return [password for password in passwords if password]


def load_config(
    path: Path | None = None,
    *,
    source: str | None = None,
    broker: str | None = None,
    node_id: str | None = None,
    state_dir: Path | None = None,
    gallery: Path | None = None,
) -> Config:
    """Relative paths start from the file's folder, and those in flags from the working directory."""
    flags = {
        "id": node_id,
        "state_dir": state_dir and str(state_dir.absolute()),
        "gallery": gallery and str(gallery.absolute()),
        "camera": {"source": source} if source else None,
        "broker": {"url": broker} if broker else None,
    }
    folder = path.parent if path else Path()
    try:
        settings = _overridden(_read(path) if path else {}, flags)
        config = msgspec.convert(settings, Config, strict=False, dec_hook=lambda _, text: _path(folder, text))
    except OSError as error:
        raise GaitError(f"cannot read the config {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise GaitError(f"{path} is not UTF-8 text: save it with that encoding") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, GaitError) as error:
        cause = str(error)
        for jargon, words in _PLAINER.items():
            cause = cause.replace(jargon, words)
        raise GaitError(f"{path}: {cause}" if path else cause) from error
    if not config.camera.source:
        raise GaitError("no camera: give --source, or set `source` under [camera] in the config")
    return config


def _read(path: Path) -> dict[str, Any]:
    """Lines copied from a web page bring no-break spaces, which TOML allows only inside text."""
    return tomllib.loads(_TEXT_OR_HARD_SPACE.sub(lambda found: found[1] or " ", path.read_text("utf-8-sig")))


def _path(folder: Path, text: str) -> Path:
    return folder / os.path.expanduser(text)  # noqa: PTH111  pathlib's raises for a name such as ~old.gallery


def _overridden(settings: dict[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in flags.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            settings[key] |= value
        elif value is not None:
            settings[key] = value
    return settings
