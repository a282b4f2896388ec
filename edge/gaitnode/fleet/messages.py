"""The signed messages. docs/mqtt.md tells how they fit together."""

from typing import Annotated, Literal

import msgspec

from gaitnode.event import WalkEvent
from gaitnode.gallery.file import VERSION
from gaitnode.gallery.gallery import Enrolment

LONGEST_LEARNING = 600  # seconds


class Manifest(msgspec.Struct, frozen=True):
    """From the site: the gallery that a group should use."""

    sequence: int  # rises with every push
    erased: int  # galleries from before this sequence may hold someone who has been forgotten
    gallery: str
    size: int
    sha256: bytes
    span: int  # how many chunk topics the group has ever used
    keys: dict[str, bytes]  # this push's key, sealed for each node and for the site
    records: bytes = b""  # the site's own, encrypted, which a node only keeps


class Receipt(msgspec.Struct, frozen=True):
    """From a node: the push that is on its disk and in use."""

    sequence: int
    gallery: str | None
    challenge: str  # what the next request must quote
    refused: int | None = None  # a later push that it could not take
    error: str | None = None
    format: int = 1  # the newest gallery format that it reads
    terms: int = 0  # the sequence of the `Terms` that it keeps to

    @property
    def outdated(self) -> bool:
        return self.format < VERSION


class Learning(msgspec.Struct, frozen=True):
    """Asks a node to send the walks that it sees."""

    seconds: Annotated[float, msgspec.Meta(gt=0, le=LONGEST_LEARNING)]
    reader: bytes  # the public key to seal walks for


class Request(msgspec.Struct, frozen=True):
    transaction: str
    challenge: str
    data: Learning | None = None


class Reply(msgspec.Struct, frozen=True):
    transaction: str
    status: Literal["ok", "error"] = "ok"
    data: dict[str, bytes] = {}  # while learning, `walk`: a sealed `Observation`
    error: str | None = None


class Observation(msgspec.Struct, frozen=True):
    """A walk seen while learning, or why it is of no use."""

    walk: Enrolment | None = None
    refusal: str | None = None


class Terms(msgspec.Struct, frozen=True):
    """From the site: whether its owner has agreed that nodes send reports, and how long one may wait for the hub."""

    sequence: int = 0
    agreed: bool = False
    silhouette_days: float = 0
    history_days: float = 0


class Report(msgspec.Struct, frozen=True):
    """One walk, for the hub."""

    event: WalkEvent
    sequence: int  # of the push that was in use
    walk: bytes | None = None  # an `Enrolment`, sealed on its own so that the node's disk cannot give it away
    age: float | None = None  # seconds since the walk, if the node has run since; this needs no clock that was set


class SealedReport(msgspec.Struct, frozen=True):
    id: str  # the event's
    box: bytes


class Stored(msgspec.Struct, frozen=True):
    """From the hub: these reports are on its disk. With none, it says that it has just come."""

    ids: frozenset[str]
