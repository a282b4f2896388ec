"""Signed and sealed messages. One Ed25519 key for each party serves for both."""

import base64
from typing import TypeVar

import msgspec
from nacl.exceptions import CryptoError
from nacl.public import SealedBox
from nacl.signing import SigningKey, VerifyKey

from gaitnode.errors import GaitError

T = TypeVar("T")

_BEFORE, _AFTER = b',"signature":"', b'"}'
_TAIL = len(_BEFORE) + 88 + len(_AFTER)


class Rejected(GaitError):
    """A message is damaged, forged or meant for someone else."""


def signed(key: SigningKey, topic: str, message: msgspec.Struct) -> bytes:
    """JSON with `signature` as its last field. It covers the topic too, so that a message cannot be moved."""
    body = msgspec.json.encode(message)
    return body[:-1] + _BEFORE + base64.b64encode(key.sign(_covered(topic, body)).signature) + _AFTER


def verified(key: VerifyKey, topic: str, payload: bytes, kind: type[T]) -> T:
    body, tail = payload[:-_TAIL] + b"}", payload[-_TAIL:]
    try:
        signature = base64.b64decode(tail.removeprefix(_BEFORE).removesuffix(_AFTER), validate=True)
        key.verify(_covered(topic, body), signature)
        return msgspec.json.decode(body, type=kind)
    except (CryptoError, ValueError) as error:
        raise Rejected("it is damaged, or not signed by this site") from error


def sealed(reader: VerifyKey, secret: bytes) -> bytes:
    return SealedBox(reader.to_curve25519_public_key()).encrypt(secret)


def unsealed(reader: SigningKey, box: bytes) -> bytes:
    try:
        return SealedBox(reader.to_curve25519_private_key()).decrypt(box)
    except CryptoError as error:
        raise Rejected("it was not sealed for this node's key") from error


def _covered(topic: str, body: bytes) -> bytes:
    return topic.encode() + b"\0" + body
