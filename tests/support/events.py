import uuid
from datetime import UTC, datetime

from gaitnode.event import Candidate, WalkEvent


def walk_event(identity=None, *, also=(), reason=None, node="hall"):
    """`also` are the runners-up."""
    return WalkEvent(
        id=uuid.uuid4().hex,
        node=node,
        source="camera",
        time=datetime.now(UTC),
        start=0,
        end=2,
        verdict="known" if identity else "unclear" if reason else "unknown",
        identity=identity,
        confidence=0.99 if identity else None,
        reason=reason,
        candidates=tuple(Candidate(name, 1.0) for name in (identity, *also) if name),
    )
