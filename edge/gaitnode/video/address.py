"""Camera URLs, with their passwords put in and taken out."""

import os
import re
from urllib.parse import quote

from gaitnode.errors import GaitError

_LONGEST_RTSP_LOGIN = 127  # characters of "user:password" once encoded; FFmpeg silently cuts off the rest

# Scheme, login and the rest, as FFmpeg divides them: the first "/", "?" or "#" ends the host, even within a password.
_URL = re.compile(r"(\w+)://(?:([^/?#]*)@)?+((?:\[[^/?#]*]|[^:/?#]*)(?::\d*\s*)?(?:[/?#].*)?)", re.DOTALL)
# Up to the last "@", since people paste passwords that hold "@", "/" and "#" unencoded.
_PASSWORD_BEFORE_HOST = re.compile(r"^(?:\s*\w+://)?+[^:]*(:.*)@", re.DOTALL)
# Any parameter may be a password, which may hold an unencoded "&". Some cameras take them in the path: /user=a&pin=b.
_QUERY = re.compile(r"([?#].*)", re.DOTALL)
_PATH_PARAMETERS = re.compile(r"^(?:\s*\w+://)?+[^/]*/[^=]*(=.*)", re.DOTALL)


def is_url(source: str) -> bool:
    """Mistyped URLs count too, so that their passwords are never shown as part of a file's name."""
    looks_like_one = _PASSWORD_BEFORE_HOST.match(source) or "=" in source.partition("?")[2]
    return "://" in source or (bool(looks_like_one) and not os.path.lexists(source))


def without_password(url: str) -> str:
    """A URL that is safe to show. Where it can be read in two ways, whatever might be a password is left out."""
    secret = {index for match in _secret_parts(url) for index in range(*match.span(1))}
    return "".join(character for index, character in enumerate(url) if index not in secret)


def secrets_in(source: str) -> list[str]:
    """What to mask wherever it turns up. Parameters count only all together: one alone may be as common as "1"."""
    return [match[1].removeprefix(":") for match in _secret_parts(source) if len(match[1]) > 1 and is_url(source)]


def _secret_parts(url: str) -> list[re.Match[str]]:
    return [match for pattern in (_PASSWORD_BEFORE_HOST, _QUERY, _PATH_PARAMETERS) if (match := pattern.search(url))]


def with_login(url: str, username: str | None, password: str | None) -> str:
    """The URL to open. Settings are encoded once, and replace the URL's own; what the URL holds is left as it is."""
    if not (parts := _URL.fullmatch(url)):
        raise GaitError(
            f"cannot read {without_password(url)}: its port is not a number, or its password holds a /, ? or #; "
            "give the password as a setting of its own, or write these as %2F, %3F and %23"
        )
    scheme, login, place = parts.groups("")
    if username is not None or password is not None:
        user, _, secret = login.partition(":")
        user = user if username is None else quote(username, safe="")
        secret = secret if password is None else quote(password, safe="")
        login = f"{user}:{secret}"
    if scheme.startswith("rtsp") and len(login) > _LONGEST_RTSP_LOGIN:
        raise GaitError(
            f"the camera's username and password are too long for RTSP: together they may have "
            f"{_LONGEST_RTSP_LOGIN - 1} characters, where a symbol counts as three; choose a shorter password"
        )
    return f"{scheme}://{login}@{place}" if login else url
