"""The walk event: the public record of one walk."""

from datetime import datetime
from typing import Literal

import msgspec

from gaitnode.gait.walk import Direction

Verdict = Literal["known", "unknown", "unclear"]


class Candidate(msgspec.Struct, frozen=True):
    identity: str
    score: float  # log of how much likelier this person is than a stranger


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
    reason: str | None = None
    action: str | None = None
    cadence: int | None = None
    direction: Direction | None = None
    candidates: tuple[Candidate, ...] = ()
    gallery: str | None = None
    clock_synced: bool | None = None  # False: the node's clock was not set yet, so `time` may be far off

    def summary(self) -> str:
        """The verdict in a few words, for people."""
        if self.verdict == "known":
            return f"{self.identity} (confidence {min(self.confidence or 0, 0.99):.0%})"
        if self.verdict == "unknown":
            return "unknown"
        return f"unclear ({self.reason}: {self.action})" if self.reason == "not walking" else f"unclear ({self.reason})"
