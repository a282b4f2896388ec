"""The walk event: the public record of one walk."""

from datetime import datetime
from typing import Literal

import msgspec

from gaitnode.gait.walk import Direction

Verdict = Literal["known", "unknown", "unclear"]


class Candidate(msgspec.Struct, frozen=True):
    identity: str
    score: float  # log of how much likelier this person is than a stranger


class Likely(msgspec.Struct, frozen=True):
    """A guess that is good enough for a light or a greeting, but not for a name."""

    identity: str
    probability: float  # above a half


class WalkEvent(msgspec.Struct, frozen=True, kw_only=True):
    """`msgspec.json.encode` gives its public form."""

    id: str
    node: str
    source: str
    time: datetime
    start: float
    end: float
    verdict: Verdict
    identity: str | None = None
    confidence: float | None = None
    likely: Likely | None = None  # only for an unknown walk
    stranger: bool = False  # the evidence is against everyone enrolled
    learning: bool = False  # the camera was learning someone, so an unknown walker is probably them
    reason: str | None = None
    action: str | None = None
    cadence: int | None = None
    direction: Direction | None = None
    candidates: tuple[Candidate, ...] = ()
    gallery: str | None = None
    clock_synced: bool | None = None  # False: the node's clock was not set yet, so `time` may be far off

    @property
    def names(self) -> set[str]:
        """Whom it takes the walker for, surely or probably."""
        return {name for name in (self.identity, self.likely and self.likely.identity) if name}

    def summary(self) -> str:
        """The verdict in a few words, for people."""
        if self.verdict == "known":
            return f"{self.identity} (confidence {min(self.confidence or 0, 0.99):.0%})"
        if self.likely:
            return f"unknown (probably {self.likely.identity}, {min(self.likely.probability, 0.99):.0%})"
        if self.verdict == "unknown":
            return "unknown (a stranger)" if self.stranger else "unknown"
        return f"unclear ({self.reason}: {self.action})" if self.reason == "not walking" else f"unclear ({self.reason})"
