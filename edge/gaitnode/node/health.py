"""The health message. It names nobody."""

from datetime import datetime

import msgspec


class Health(msgspec.Struct, frozen=True, kw_only=True):
    """Counts run from the node's start."""

    camera: str
    gallery: str
    people: int
    verdicts: dict[str, int]
    reasons: dict[str, int]  # of the unclear verdicts
    last_walk: datetime | None
    lost_events: int
    problems: list[str]
    clock_synced: bool | None
    # These change all the time, so they are no reason to publish early.
    fps: float = 0.0
    frames: int = 0
    dropped_frames: int = 0
    queued_events: int = 0
    uptime: int = 0
