"""What `gaitlab enroll` does to a gallery that exists: it renews the walks that it put there, and keeps the rest."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from gaitlab.enrolment.changes import count_of_walks
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.text import as_utf8

log = logging.getLogger(__name__)


def renewed(
    gallery: Gallery, found: Sequence[Enrolment], clips: Collection[tuple[str, Path]], begun: Gallery
) -> Gallery:
    """The gallery with the walks `found` in people's folders, in place of those that were found there before.

    `clips` are the (folder's name, clip) that were read. `begun` is the gallery before that, which took a while.
    """
    names = _names_now(found, begun, gallery)
    held = {(walk.person, walk.id) for walk in gallery.walks}
    with_folders = {person: name for name in names.values() if name and (person := gallery.person_ids.get(name))}
    walks = []
    for walk in found:
        if (name := names[walk.person]) is None:
            continue
        # A clip that has moved from another person's folder was misfiled. If that folder is gone, it may be this one.
        removed_from = gallery.removed.get(walk.id)
        if removed_from and with_folders.get(removed_from, name) == name and (name, walk.id) not in held:
            log.warning("note: a walk in %s's clip %s stays removed; `gallery add` puts it back", name, walk.source)
            continue
        walks.append(msgspec.structs.replace(walk, person=name, folder=walk.person))
    fresh = {(walk.person, walk.id) for walk in walks}
    ids = {walk.id for walk in walks}
    read = {(names.get(folder, folder), as_utf8(clip.name)) for folder, clip in clips}

    def stays(walk: Enrolment) -> bool:
        # Format 1 does not say what `enroll` put there, so such a walk gives way only to its own clip.
        read_again = walk.time is None and (walk.person, walk.source) in read
        return (walk.person, walk.id) in fresh or not (walk.folder or read_again or walk.id in ids)

    after = gallery.adding(walks).keeping(stays)  # in this order, a person whose walks all change keeps their id
    for name in sorted(set(after.people) - {walk.person for walk in walks}):
        kept = count_of_walks(len(after.walks_of(name)))
        log.warning("note: %s stays enrolled by %s from elsewhere; `gallery remove` takes a person out", name, kept)
    return after


def _names_now(found: Sequence[Enrolment], begun: Gallery, gallery: Gallery) -> dict[str, str | None]:
    """For each folder, the present name of its person, who may have been renamed. None if removed meanwhile."""
    enrolled = {(walk.folder, walk.id): walk.person_id for walk in begun.walks}
    by_walks = {walk.person: person for walk in found if (person := enrolled.get((walk.person, walk.id)))}
    names = {person: name for name, person in gallery.person_ids.items()}
    people = {walk.person: by_walks.get(walk.person) or begun.person_ids.get(walk.person) for walk in found}
    return {folder: names.get(person) if person else folder for folder, person in people.items()}
