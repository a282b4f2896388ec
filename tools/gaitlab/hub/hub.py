"""The site's memory at work: it takes each walk once, learns from it, and takes the owner's answers.

None of it needs the broker. A gallery that the nodes should get is marked `unsent` in the site's records.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec

from gaitlab.database import DAY, Database, read_note, settings_in, write_note
from gaitlab.enrolment.changes import Change, count_of_walks
from gaitlab.fleet import galleries
from gaitlab.fleet.site import Site
from gaitlab.hub import answers, history
from gaitlab.hub.answers import Answer, Question
from gaitlab.hub.kept import VISITING, WAITING, Kept, KeptWalks, State, sample
from gaitlab.hub.learning import Knowledge, Learner
from gaitlab.hub.looks import FROM_REVIEW, UNCONFIRMED, thinned
from gaitnode.config import DEFAULT_GROUP
from gaitnode.errors import GaitError
from gaitnode.event import WalkEvent
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Enrolment, Gallery, clean_name
from gaitnode.gallery.matcher import described
from gaitnode.text import as_utf8

PUSH_INTERVAL = 3600  # seconds between the hub's own pushes, since nodes keep galleries on SD cards
MOST_KEPT = 20_000  # walks' silhouettes, which take about 10 kB each

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """Of an answer, or of taking one back."""

    summary: str
    change: Change  # to the gallery
    for_nodes: bool  # whether nodes have yet to get it


class Hub:
    """Each method locks the site while it works, so any number of programs may share one. It is for one thread."""

    def __init__(self, site: Site, clock: Callable[[], float] = time.time) -> None:
        self.site, self.database, self.clock = site, Database(site.folder), clock
        self._known: dict[str, tuple[object, Knowledge]] = {}

    def gallery(self, group: str = DEFAULT_GROUP) -> Gallery:
        """The same object for as long as it has not changed."""
        with self._locked():
            return self._load(group).gallery

    def record(
        self,
        event: WalkEvent,
        walk: Enrolment | None = None,
        *,
        camera: str,
        group: str = DEFAULT_GROUP,
        signed: bool = True,
    ) -> bool:
        """Returns whether the event is new. `walk` holds its silhouettes; whose it says they are is ignored.

        An event that is not `signed` only goes into the history, until a signed one takes its place.
        """
        now = self.clock()
        if event.clock_synced is False:
            event = msgspec.structs.replace(event, time=datetime.fromtimestamp(now, UTC))
        with self._locked():
            if self.site.records.forgotten & set(map(self.site.mark, event.names)):  # its node had yet to hear
                return False
            walk = self._fit_to_keep(walk, event, camera, group) if walk and signed and not event.reason else None
            with self.database.writing() as connection:
                is_new, row = history.add(connection, event, camera, group, now, signed=signed), None
                if walk and history.awaits_silhouettes(connection, event.id):
                    kept = KeptWalks(connection)
                    row = Kept(event.id, event.time.timestamp(), camera, group, kept.new_walker(), said=event.identity)
                    kept.add(row, walk, now)
                    _note_too(connection, "busy", (group, camera))
            if row:
                try:
                    with self._learning(group) as learner:
                        learner.consider(row.walker)
                except (GaitError, OSError) as error:  # the walk is safe, and `upkeep` tries again
                    log.warning("cannot learn from a walk yet: %s", error)
        return is_new

    def upkeep(self, *, hurry: bool = False) -> None:
        """Lets go of what has expired, and looks again at cameras that had walks. Call it about once a minute.

        It marks what the hub has learnt as `unsent` once an hour, or at once in a `hurry`.
        """
        with self._locked() as site:
            with self.database.writing() as connection:
                self._expire(connection)
                busy = read_note(connection, "busy", list[tuple[str, str]]) or []
            for group in sorted({*site.records.pushed, *(group for group, _ in busy)}):
                with self._learning(group) as learner:
                    learner.consider_again({camera for own, camera in busy if own == group})
            with self.database.writing() as connection:
                if busy:
                    write_note(connection, "busy", [])
                learnt, pushed = read_note(connection, "learnt", list[str]), read_note(connection, "pushed", float)
                if learnt and (hurry or pushed is None or abs(self.clock() - pushed) >= PUSH_INTERVAL):
                    for group in learnt:
                        site.note_pushed(group, unsent=True)
                    site.save()
                    write_note(connection, "learnt", [])
                    write_note(connection, "pushed", self.clock())

    def questions(self, *, everything: bool = False) -> list[Question]:
        """The groups that wait, the largest first. `everything` adds those that were skipped or answered."""
        kinds: list[Sequence[State]] = [("open", "apart")]
        kinds += [("skipped",), VISITING, ("named",)] if everything else []
        with self.database.reading() as connection:
            walkers = [sorted(KeptWalks(connection).walkers(states), key=len, reverse=True) for states in kinds]
        return [Question.about(walker) for kind in walkers for walker in kind]

    def walks_of(self, target: str) -> list[history.Entry]:
        with self.database.reading() as connection:
            rows = answers.rows_meant(KeptWalks(connection), as_utf8(target))
            return [entry for row in rows if (entry := history.entry(connection, row.id))]

    def silhouettes(self, walk_id: str) -> Enrolment | None:
        with self.database.reading() as connection:
            return KeptWalks(connection).walk(walk_id)

    def is_stranger(self, walk_id: str) -> bool:
        """Whether the walk's alarm holds, given all that its walker has shown of late."""
        with self.database.reading() as connection:
            kept = KeptWalks(connection)
            walker = kept.where("walker = (SELECT walker FROM kept WHERE id = ?)", walk_id)
            latest = [history.entry(connection, walk) for walk in [row.id for row in walker[-8:]] or [walk_id]]
        if walker and (walker[0].state in VISITING or walker[0].person or walker[0].guess):
            return walker[0].state in VISITING
        return sum(bool(entry and entry.stranger) for entry in latest) > len(latest) / 2

    def name(self, target: str, name: str) -> Outcome:
        """These walks are this person's, who may be new. `target` is the id of a group or of one walk."""
        return self._answer(target, "named", clean_name(name))

    def dismiss(self, target: str) -> Outcome:
        """This is nobody we know."""
        return self._answer(target, "dismissed")

    def skip(self, target: str) -> Outcome:
        return self._answer(target, "skipped")

    def take_out(self, walk_id: str) -> Outcome:
        """The walk becomes a group of its own."""
        return self._answer(walk_id, "apart")

    def last_answer(self) -> float | None:
        """When the answer was given that `undo` would take back."""
        with self.database.reading() as connection:
            query = "SELECT time FROM answers WHERE progress != 'taken back' ORDER BY number DESC"
            return next((float(given) for (given,) in connection.execute(query)), None)

    def undo(self) -> Outcome:
        """Takes back the last answer, and what the hub has learnt from it."""
        with self._locked():
            with self.database.writing() as connection:
                if not (last := answers.at(connection, "done", 1)):
                    raise GaitError("there is no answer to take back")
                (number, _, answer), kept = last[0], KeptWalks(connection)
                before = self._load(answer.group).gallery
                kept.change(kept.where("answer = ?", number), state="open", answer=None)  # a visitor's returns
                connection.execute("UPDATE history SET person = said, answer = NULL WHERE answer = ?", [number])
                kept.put(answer.rows)
                answers.mark(connection, number, "taken back")
            return self._finish(f"took back: {answer.summary}", answer.group, before)

    def _answer(self, target: str, state: State, person: str | None = None) -> Outcome:
        with self._locked():
            with self.database.writing() as connection:
                kept = KeptWalks(connection)
                rows = answers.rows_meant(kept, target := as_utf8(target))
                group, whole = rows[0].group, target == str(rows[0].walker)
                if state in WAITING and rows[0].state not in WAITING:
                    raise GaitError(f"{target} waits for no answer; correct it with `name` or `stranger`")
                if state == "apart" and whole:
                    raise GaitError(f"{target} is a group; give the id of a walk, as `gaitlab review show` lists them")
                before = self._load(group).gallery
                walker = rows[0].walker if whole else kept.new_walker()
                answer = Answer(group, _summary(state, person, len(rows), walker), rows, person)
                if state not in WAITING:
                    answer = self._with_walks(answer, kept)
                number = answers.add(connection, answer, self.clock())
                fields = {} if state in WAITING else {"answer": number, "guess": None, "probability": None}
                kept.change(rows, walker=walker, state=state, person=person, **fields)
            return self._finish(answer.summary, group, before)

    def _with_walks(self, answer: Answer, kept: KeptWalks) -> Answer:
        """With what it does to the gallery."""
        known, person = self._load(answer.group), answer.person
        learner = Learner(kept, answer.group, known)
        rows = [row for row in answer.rows if row.walker]
        theirs = {walk.silhouettes for walk in learner.walks(rows)}
        gallery = known.gallery.keeping(lambda walk: walk.silhouettes not in theirs or walk.person == person)
        for wrong in {row.said for row in rows if row.said and row.said != person}:
            slips = known.slips(wrong, learner.walks(sample([row for row in rows if row.said == wrong])))
            gallery = replace(gallery, walks=tuple(walk for walk in gallery.walks if walk not in slips))
        if person:
            cameras = sorted({row.camera for row in rows})
            chosen = [row for camera in cameras for row in sample([row for row in rows if row.camera == camera])]
            # Nodes use a doubtful answer too, but the hub asks again. Or one slip would give a visitor a name for good.
            confirms = any(row.said == person for row in rows)
            doubtful = not confirms and known.is_surprising(person, learner.walks(chosen))
            origin = {"person": person, "source": UNCONFIRMED if doubtful else FROM_REVIEW, "vouched_by": "owner"}
            gallery = gallery.adding(msgspec.structs.replace(walk, **origin) for walk in learner.walks(chosen))
            gallery = thinned(gallery, person, known.models)
            file.encode(gallery)  # refuses one that is too large, while nothing is written yet
        before, after = ({(w.person, w.id, w.vouched_by): w for w in g.walks} for g in (known.gallery, gallery))
        return msgspec.structs.replace(
            answer,
            readmits=bool(person) and self.site.mark(person or "") in self.site.records.forgotten,
            added=[walk for key, walk in after.items() if key not in before],
            removed=[walk for key, walk in before.items() if key not in after],
        )

    def _finish(self, summary: str, group: str, before: Gallery) -> Outcome:
        try:
            self._catch_up()
        except (GaitError, OSError) as error:
            raise GaitError(f"{error}; the answer is kept, and takes effect once the site can be written") from error
        after = self._load(group).gallery
        return Outcome(summary, Change(before, after), after.id != before.id and bool(self.site.members(group)))

    @contextmanager
    def _locked(self) -> Iterator[Site]:
        with self.site.locked():
            self._catch_up()
            yield self.site

    def _catch_up(self) -> None:
        """Brings the galleries into line with the answers. Each step may be repeated, so a crash loses nothing."""
        with self.database.reading() as connection:
            pending = [(n, a, back) for back in (False, True) for n, _, a in answers.at(connection, _PENDING[back])]
        for number, answer, backwards in sorted(pending, key=lambda item: item[0]):
            if answer.readmits and answer.person:
                records, mark = self.site.records, {self.site.mark(answer.person)}
                records.forgotten = records.forgotten | mark if backwards else records.forgotten - mark
                records.forgetting -= mark
                self.site.save()
            # The owner's word goes to the nodes first. What follows from it takes longer to work out.
            with self._learning(answer.group, urgent=True) as learner:
                learner.gallery = answer.applied_to(learner.gallery, backwards=backwards)
            with self._learning(answer.group, urgent=True) as learner:
                learner.withdraw_doubtful(answer.people if backwards else ())
                learner.consider_again()
            with self.database.writing() as connection:
                answers.mark(connection, number, "done")
                connection.execute("DELETE FROM answers WHERE number = ? AND ?", [number, backwards])

    @contextmanager
    def _learning(self, group: str, *, urgent: bool = False) -> Iterator[Learner]:
        """One transaction, which ends by storing the learner's gallery."""
        site, known = self.site, self._load(group)
        with self.database.writing() as connection:
            history.follow_renames(connection, group, known.gallery.person_ids)
            learner = Learner(KeptWalks(connection), group, known)
            yield learner
            visitors = learner.visitors() if learner.gallery.walks else ()
            if learner.gallery.walks == known.gallery.walks and visitors == known.gallery.visitors:
                return
            # A push of a file drops the visitors. It is marked first, since a push too many does no harm.
            if urgent or (visitors and not known.gallery.visitors):
                if group not in site.records.pushed:
                    galleries.store(site, group, Gallery(), undoable=False)
                site.records.people.update(map(site.mark, learner.gallery.people))
                site.note_pushed(group, unsent=True)
                site.save()
            else:
                _note_too(connection, "learnt", group)
            galleries.store(site, group, replace(learner.gallery, visitors=visitors), undoable=False)

    def _load(self, group: str) -> Knowledge:
        version = file.header_of(self.site.copy_for(group)), group in self.site.records.pushed
        known_at, known = self._known.get(group, (None, None))
        if not known or known_at != version:
            known = Knowledge(galleries.without_forgotten(self.site, self.site.gallery(group)), known)
            self._known[group] = version, known
        return known

    def _fit_to_keep(self, walk: Enrolment, event: WalkEvent, camera: str, group: str) -> Enrolment | None:
        """Described here, since a node's models may be older than the site's."""
        origin = {"person": "?", "person_id": "", "source": camera, "camera": camera, "time": event.time}
        whole = {tag: rows for tag, rows in walk.descriptors.items() if rows.is_whole}
        walk = msgspec.structs.replace(walk, vouched_by="owner", folder=None, descriptors=whole, **origin)
        cues = self._load(group).models.cues
        try:
            walk.walk()
        except GaitError:
            log.warning("the silhouettes of a walk at %s are damaged, so only its event is kept", camera)
            return None
        return described(walk, cues)

    def _expire(self, connection: sqlite3.Connection) -> None:
        now, settings = self.clock(), settings_in(connection)
        oldest = now - settings.silhouette_days * DAY
        visiting = "SELECT walker FROM kept WHERE state IN ('dismissed', 'returned') AND arrived >= ?1"
        connection.execute(
            f"DELETE FROM kept WHERE arrived < ?1 AND NOT (state = 'dismissed' AND walker IN ({visiting}))", [oldest]
        )
        surplus = "SELECT id FROM kept WHERE state != 'dismissed' ORDER BY arrived DESC LIMIT -1 OFFSET ?"
        connection.execute(f"DELETE FROM kept WHERE id IN ({surplus})", [MOST_KEPT])
        connection.execute("DELETE FROM history WHERE arrived < ?", [now - settings.history_days * DAY])
        (expired,) = connection.execute("SELECT max(time) FROM answers WHERE time < ?", [oldest]).fetchone()
        if expired is not None:
            # Undoing an older push would put back a gallery from before these answers.
            self.site.records.steps = [step for step in self.site.records.steps if step.time > expired]
            self.site.save()
            connection.execute("DELETE FROM answers WHERE time < ?", [oldest])


_PENDING: dict[bool, answers.Progress] = {False: "given", True: "taken back"}


def _note_too(connection: sqlite3.Connection, name: str, item: str | tuple[str, str]) -> None:
    items = read_note(connection, name, list[str | tuple[str, str]]) or []
    if item not in items:
        write_note(connection, name, [*items, item])


def _summary(state: State, person: str | None, count: int, walker: int) -> str:
    walks = count_of_walks(count)
    return {
        "named": f"{walks} named {person}",
        "dismissed": f"{walks} marked as nobody we know",
        "skipped": f"{walks} skipped, until that walker comes again",
        "apart": f"{walks} taken out, as group {walker}",
    }[state]
