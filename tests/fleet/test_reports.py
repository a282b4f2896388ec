"""The node's side of sending walks to the hub."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from nacl.signing import SigningKey

from gaitlab.hub.daemon import Daemon
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Report, SealedReport, Stored
from gaitnode.fleet.signing import signed, unsealed
from gaitnode.gallery.active import ActiveGallery
from gaitnode.gallery.gallery import Enrolment
from gaitnode.node import reports
from gaitnode.node.spool import Spool
from tests.support.events import walk_event
from tests.support.fleet import traces_in
from tests.support.waiting import eventually

REPORT, STORED, TERMS = "gait/hall/report", "gait/hall/stored", "gait/galleries/default/terms"


def spool(fleet):
    return Spool(fleet.folder / "hall/reports", Report, reports.MOST_REPORTS, 0)


def queue(fleet, *events):
    waiting = spool(fleet)
    for event in events:
        waiting.add(Report(event, 0, b"sealed"))
    waiting.save()


def queued(fleet):
    return [(report.event.id, bool(report.walk)) for _, report in spool(fleet)]


@pytest.fixture
def agreed(fleet):
    """With a node that knows it, and is off."""
    with fleet.node("hall"):
        assert "hall: confirmed" in fleet.run("silhouettes", "on")
    return fleet


def test_nothing_is_sent_before_the_owner_agrees_and_then_it_is_sealed_and_spares_the_disk(fleet, heard):
    with fleet.node("hall") as hall:
        assert "Silhouettes are off" in fleet.run("silhouettes")
        hall.walk("Alice", seed=1)
        heard.first("gait/hall/walk")
        fleet.run("silhouettes", "on")
        hall.walk("Alice", seed=2)
        envelope = msgspec.convert(heard.first(REPORT), SealedReport)
        report = msgspec.msgpack.decode(unsealed(fleet.site.key, envelope.box), type=Report)
        assert report.event.id == eventually(lambda: heard.json("gait/hall/walk")[1:])[0]["id"]
        assert msgspec.msgpack.decode(unsealed(fleet.site.key, report.walk), type=Enrolment).walk().seconds > 1
        assert not queued(fleet)
    assert queued(fleet) == [(envelope.id, True)]


def test_a_report_is_sent_until_the_site_itself_acknowledges_it(agreed, heard, monkeypatch):
    monkeypatch.setattr(reports, "RETRY_SECONDS", 0.1)
    queue(agreed, first := walk_event(), second := walk_event())
    with agreed.node("hall"):
        heard.publish(STORED, signed(SigningKey.generate(), STORED, Stored(frozenset([first.id]))))
        eventually(lambda: len(heard.json(REPORT)) > 5)
        assert heard.json(REPORT)[-1]["id"] == first.id
        heard.publish(STORED, signed(agreed.site.key, STORED, Stored(frozenset([first.id]))))
        eventually(lambda: not (agreed.folder / "hall/reports/000000000001.json").exists())
    assert queued(agreed) == [(second.id, True)]


def test_a_withdrawal_empties_the_queue_and_cannot_be_played_back(agreed, heard):
    queue(agreed, walk_event())
    agreement = eventually(lambda: heard.payloads(TERMS))[0]
    assert "hall: no answer" in agreed.attempt("silhouettes", "off", "--timeout", 1).stdout
    with agreed.node("hall"):
        assert "hall: confirmed" in agreed.run("silhouettes", "off")
        assert not queued(agreed)
    heard.publish(TERMS, agreement, retained=True)
    with agreed.node("hall") as hall:
        hall.walk("Alice", seed=1)
        heard.first("gait/hall/walk")
    assert not queued(agreed)


def test_a_backup_from_before_a_withdrawal_does_not_undo_it(agreed):
    backup = (records := agreed.folder / "site/site.json").read_bytes()
    with agreed.node("hall"):
        agreed.run("silhouettes", "off")
    records.write_bytes(backup)
    agreed.run("status")
    assert "Silhouettes are off" in agreed.run("silhouettes")


def test_silhouettes_and_then_events_expire_in_the_queue(agreed, heard):
    events = [msgspec.structs.replace(walk_event(), time=datetime.now(UTC) - timedelta(days)) for days in (91, 8, 6)]
    queue(agreed, *events)
    with agreed.node("hall"):
        heard.first(REPORT)
    assert queued(agreed) == [(events[1].id, False), (events[2].id, True)]


def test_a_change_of_retention_reaches_the_queue(agreed, heard):
    queue(agreed, event := msgspec.structs.replace(walk_event(), time=datetime.now(UTC) - timedelta(3)))
    assert "for 2 days, and the history for 90" in agreed.run("retention", "--silhouette-days", 2)
    with pytest.raises(GaitError, match="history_days"):
        agreed.run("retention", "--history-days", 0)
    with Daemon(agreed.folder / "site"):
        heard.first(TERMS, lambda terms: terms["silhouette_days"] == 2)
    with agreed.node("hall"):
        eventually(lambda: heard.json("gait/hall/receipt")[-1]["terms"] == agreed.site.records.terms.sequence)
    assert queued(agreed) == [(event.id, False)]


def test_forgetting_takes_their_walks_and_every_unnamed_silhouette_from_the_queue(agreed):
    queue(agreed, walk_event("Alice"), bobs := walk_event("Bob", also=["Alice"]), unnamed := walk_event(also=["Alice"]))
    with agreed.node("hall"):
        agreed.run("push", agreed.gallery("Alice", "Bob"))
        assert len(queued(agreed)) == 3
        agreed.run("forget", "Alice")
        assert queued(agreed) == [(bobs.id, True), (unnamed.id, False)]
        assert not traces_in(agreed.folder / "hall")


def test_a_node_goes_on_naming_people_while_it_takes_a_new_gallery(fleet, heard, monkeypatch):
    load = ActiveGallery._loaded

    def load_until_someone_has_walked_by(*arguments):
        hall.walk("Alice", seed=7)
        heard.first("gait/hall/walk", lambda event: event["identity"] == "Alice")
        return load(*arguments)

    with fleet.node("hall") as hall:
        fleet.run("push", fleet.gallery("Alice"))
        monkeypatch.setattr(ActiveGallery, "_loaded", load_until_someone_has_walked_by)
        assert "hall: confirmed" in fleet.run("push", fleet.gallery("Alice", "Bob"))
