"""Reading JSON that anyone on the broker may have written."""

from typing import TypeVar

import msgspec

T = TypeVar("T")


def decoded(payload: bytes, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(payload, type=kind)
    except (ValueError, RecursionError):
        return None
