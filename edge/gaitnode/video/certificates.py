"""Has FFmpeg check a camera's certificate. Apart from the feeds, so that a camera without TLS never loads `ssl`."""

import re
import socket
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gaitnode.errors import GaitError

_PORTS = {"https": 443, "rtsps": 322}
_WRONG_HOST = (62, 64)  # OpenSSL's codes, for a name and for an IP address


def tls_options(url: str, name: str, ca_file: Path | None, timeout: float) -> dict[str, str]:
    """`name` is the URL as it may be shown."""
    # FFmpeg's wheels look for the system's authorities only where Red Hat keeps them.
    authorities = ca_file or ssl.get_default_verify_paths().cafile
    options = {"tls_verify": "1"} | ({"ca_file": str(authorities)} if authorities else {})
    scheme, _, rest = url.partition("://")
    try:
        place = urlsplit("//" + re.split("[/?#]", rest)[0].rpartition("@")[2])
        holder = _holder((place.hostname or "", place.port or _PORTS[scheme]), ca_file, timeout)
    except ssl.SSLCertVerificationError as error:
        raise GaitError(
            f"cannot read {name}: its certificate is not trusted ({error.verify_message.rstrip('.')}); "
            "save the camera's own certificate, or its authority's, and set `ca_file` to it"
        ) from None
    except ssl.SSLError:  # FFmpeg speaks older kinds of TLS than Python does, and makes its own check
        return options
    except TimeoutError:
        raise GaitError(f"cannot read {name}: it does not answer") from None
    except (OSError, ValueError, GaitError) as error:
        raise GaitError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
    return options | ({"verifyhost": holder} if holder else {})


def _trusting(ca_file: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise GaitError(f"its `ca_file` {ca_file} is unreadable, or is not PEM: {error.strerror}") from error
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN  # a camera's own certificate needs no authority above it
    context.set_ciphers("DEFAULT:@SECLEVEL=1")  # as FFmpeg allows; nothing is sent over these connections
    return context


def _holder(address: tuple[str, int], ca_file: Path | None, timeout: float) -> str | None:
    """Shakes hands before FFmpeg does, which would call any bad certificate an input/output error.

    A camera's own certificate is seldom made out to its address. If `ca_file` holds that very certificate, this
    returns the name in it, for FFmpeg to expect.
    """
    context = _trusting(ca_file)
    try:
        _certificate(address, context, timeout)
    except ssl.SSLCertVerificationError as error:
        if not ca_file or error.verify_code not in _WRONG_HOST:
            raise
        context.check_hostname = False
        text, fields = _certificate(address, context, timeout)
        if b"".join(text.encode().split()) not in b"".join(ca_file.read_bytes().split()):
            raise
        return _first_name(fields)
    return None


def _certificate(address: tuple[str, int], context: ssl.SSLContext, timeout: float) -> tuple[str, dict[str, Any]]:
    """As PEM, and field by field."""
    with socket.create_connection(address, timeout) as raw, context.wrap_socket(raw, server_hostname=address[0]) as tls:
        return ssl.DER_cert_to_PEM_cert(tls.getpeercert(binary_form=True) or b""), dict(tls.getpeercert() or {})


def _first_name(fields: dict[str, Any]) -> str:
    """FFmpeg finds an IP address only among the alternative names."""
    names: list[str] = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    common = (name for part in fields["subject"] for kind, name in part if kind == "commonName")
    names += [name for name in common if not re.fullmatch(r"\d+(\.\d+){3}", name)]
    if not names:
        raise GaitError("its certificate holds no host name to check; make a new one in the camera, with any name")
    return names[0]
