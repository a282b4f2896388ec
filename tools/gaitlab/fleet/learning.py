"""Enrolling a person from a node's own camera."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import msgspec
from nacl.signing import SigningKey

from gaitlab.enrolment.audit import looks_like_another
from gaitlab.enrolment.editing import locked, people_at_stake
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.overview import status
from gaitlab.fleet.rollout import Rollout, push
from gaitlab.fleet.site import Site
from gaitnode.errors import GaitError
from gaitnode.fleet.messages import Learning, Observation, Reply
from gaitnode.fleet.signing import unsealed
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, described


def learn(
    connection: Connection,
    name: str,
    node: str,
    path: Path | None = None,
    *,
    walks: int,
    seconds: float,
    tell: Callable[[str], None],
) -> Rollout:
    """Collects walks until there are enough or time is up, then adds them to the gallery and pushes it."""
    site = connection.site
    group = site.node(node).group
    last = site.records.pushed.get(group)
    if not (path or last) and any(row.group == group and row.people for row in status(connection)):
        raise GaitError(
            "the nodes use a gallery that was never pushed, and would lose it; name its file with --gallery"
        )
    path = (path or (last.source if last else site.folder / "learnt.gallery")).resolve()
    people_at_stake(path)  # a file that cannot be written must fail before anyone has walked
    matcher = Matcher(_load(site, path, group))
    accepted: list[Enrolment] = []
    with contextlib.closing(
        _observations(connection, node, seconds, f"Let {name} walk past {node}, alone.", tell)
    ) as seen:
        for observation in seen:
            walk = observation.walk and msgspec.structs.replace(observation.walk, person=name)
            refusal = _doubt_about(walk, matcher, accepted) if walk else observation.refusal
            if refusal or not walk:
                tell(f"refused: {refusal}")
                continue
            accepted.append(described(walk, matcher.models.cues))
            tell(f"accepted: walk {len(accepted)} of {walks}")
            if len(accepted) == walks:
                break
    if not accepted:
        raise GaitError(f"{node} saw no usable walk in {seconds:g} s; the gallery is unchanged")
    with site.locked() as records, locked(path):
        file.save(_load(site, path, group).adding(accepted), path)
    tell(f"Added {len(accepted)} of {name}'s walks to {path}.")
    sharing = {other for other, pushed in records.pushed.items() if pushed.source == path}
    return push(connection, path, sorted({group, *sharing}), readmit=[name])


def _load(site: Site, path: Path, group: str) -> Gallery:
    """Only a group's first gallery may be a new file: a mistyped name would drop everyone else."""
    return file.load(path) if path.exists() or group in site.records.pushed else Gallery()


def _observations(
    connection: Connection, node: str, seconds: float, prompt: str, tell: Callable[[str], None]
) -> Generator[Observation, None, None]:
    reader = SigningKey.generate()  # never stored, so a recording of the messages is of no use afterwards
    transaction = connection.ask(node, "learn", Learning(seconds, bytes(reader.verify_key))).transaction
    tell(prompt)
    boxes = set()
    try:
        for news in connection.listen(seconds):
            reply = connection.signed_by(node, connection.topics(node).response("learn"), news, Reply)
            if reply and reply.transaction == transaction and (box := reply.data.get("walk")) and box not in boxes:
                boxes.add(box)
                yield msgspec.msgpack.decode(unsealed(reader, box), type=Observation)
    finally:
        with contextlib.suppress(GaitError):  # the node also stops by itself
            connection.ask(node, "stop", patience=5)


def _doubt_about(enrolment: Enrolment, matcher: Matcher, accepted: Sequence[Enrolment]) -> str | None:
    walk = enrolment.walk()
    match = matcher.match(matcher.describe(walk), walk.seconds)
    if match.accepted and match.candidates[0].identity != enrolment.person:
        return f"this is {match.candidates[0].identity}'s walk"
    if looks_like_another(enrolment, accepted, matcher.models):  # a refusal costs only one more walk
        return "this does not look like the person of the earlier walks"
    return None
