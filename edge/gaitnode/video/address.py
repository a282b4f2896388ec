"""Camera URLs, with their passwords put in and taken out."""

import re
from urllib.parse import quote

# Up to the last "@", since people paste passwords that hold "@", "/" and "#" unencoded.
_USER_AND_PASSWORD = re.compile(r"^([^:]*):.*@", re.DOTALL)
_PASSWORD_PARAMETER = re.compile(r"((?:pass\w*|pwd?|loginpas|token|key|auth|secret)=)[^&]*", re.IGNORECASE)


def without_password(url: str) -> str:
    """A URL that is safe to show."""
    scheme, _, rest = url.partition("://")
    rest = _USER_AND_PASSWORD.sub(r"\1@", rest)
    return scheme + "://" + _PASSWORD_PARAMETER.sub(r"\1***", rest)


def with_login(url: str, username: str | None, password: str | None) -> str:
    """The URL to open. Settings are encoded once, and replace the URL's own; what the URL holds is left as it is."""
    if username is None and password is None:
        return url
    scheme, _, rest = url.partition("://")
    authority, slash, path = rest.partition("/")
    login, _, host = authority.rpartition("@")
    user, _, secret = login.partition(":")
    user = user if username is None else quote(username, safe="")
    secret = secret if password is None else quote(password, safe="")
    return f"{scheme}://{user}:{secret}@{host}{slash}{path}"
