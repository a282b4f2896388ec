import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from gaitnode.node.outbox import Outbox
from tests.support.events import walk_event


def waiting(outbox):
    return [event for _, event in outbox]


@given(st.lists(st.sampled_from(["add", "add", "deliver", "restart"]), max_size=15))
def test_every_event_is_delivered_in_order_or_counted_as_lost(steps):
    with tempfile.TemporaryDirectory() as folder:
        outbox, expected, lost = Outbox(Path(folder), capacity=3), [], 0
        for step in steps:
            if step == "add":
                expected.append(walk_event())
                outbox.add(expected[-1])
                expected, lost = expected[-3:], lost + (len(expected) > 3)
            elif step == "deliver" and expected:
                outbox.remove(next(iter(outbox))[0])
                del expected[0]
            elif step == "restart":
                outbox.save(everything=True)
                outbox, lost = Outbox(Path(folder), capacity=3), 0
            assert (waiting(outbox), outbox.lost) == (expected, lost)


def test_a_damaged_event_is_counted_and_the_rest_kept(tmp_path):
    outbox, events = Outbox(tmp_path), [walk_event(), walk_event()]
    for event in events:
        outbox.add(event)
    outbox.save(everything=True)
    min(tmp_path.iterdir()).write_bytes(b'{"id')
    outbox = Outbox(tmp_path)
    assert (waiting(outbox), outbox.lost) == (events[1:], 1)


def test_a_draft_is_counted_and_deleted_but_other_peoples_files_are_left(tmp_path):
    for name in ("letter.txt", "1.json", ".000000000001.json.abc.part"):
        (tmp_path / name).touch()
    assert Outbox(tmp_path).lost == 1
    assert {path.name for path in tmp_path.iterdir()} == {"letter.txt", "1.json"}


def test_events_wait_in_memory_when_the_disk_fails(tmp_path):
    (tmp_path / "state").touch()
    outbox = Outbox(tmp_path / "state" / "outbox")
    outbox.add(event := walk_event())
    outbox.save(everything=True)
    assert waiting(outbox) == [event]
    assert "cannot keep unsent events" in outbox.problem


def test_a_forgotten_person_leaves_events_present_and_future(tmp_path):
    outbox = Outbox(tmp_path)
    outbox.add(walk_event("Alice"))
    outbox.add(walk_event("Bob", also=["Alice"]))
    outbox.save(everything=True)
    outbox.keep_only({"Bob"})
    outbox.add(walk_event("Alice"))
    assert [event.identity for event in waiting(outbox)] == ["Bob"]
    (kept,) = tmp_path.iterdir()
    assert b"Alice" not in kept.read_bytes()
