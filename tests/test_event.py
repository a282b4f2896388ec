import msgspec
import pytest

from gaitnode.event import Likely
from tests.support.events import walk_event


@pytest.mark.parametrize(
    ("fields", "summary"),
    [
        ({}, "unknown"),
        ({"likely": Likely("Alice", 0.8)}, "unknown (probably Alice, 80%)"),
        ({"likely": Likely("Alice", 0.999)}, "unknown (probably Alice, 99%)"),
        ({"stranger": True}, "unknown (a stranger)"),
    ],
)
def test_the_summary_tells_a_guess_from_a_stranger(fields, summary):
    assert msgspec.structs.replace(walk_event(), **fields).summary() == summary
