"""Changing each group's gallery in the site's folder, and taking a change back. None of it needs the broker."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from gaitlab.enrolment import editing
from gaitlab.enrolment.changes import Change
from gaitlab.fleet.site import Earlier, Pushed, Site, Step
from gaitnode.config import DEFAULT_GROUP
from gaitnode.errors import GaitError
from gaitnode.gallery import file
from gaitnode.gallery.gallery import Enrolment, Gallery, clean_name
from gaitnode.gallery.matcher import refreshed


@dataclass(frozen=True)
class Update:
    """What became of one group's gallery."""

    change: Change
    kept: Sequence[Enrolment] = ()  # learnt walks that stay, although the file lacks them
    left_out: Sequence[str] = ()  # people in the file who were forgotten


def take_file(
    site: Site,
    path: Path,
    groups: Sequence[str] = (),
    *,
    readmit: Iterable[str] = (),
    replace: bool = False,
    learnt: Collection[str] = (),
) -> dict[str, Update]:
    """Makes the file the gallery of these groups, or of all, as one step for `undo`. Call it with the site locked.

    `readmit` are forgotten people who have agreed anew. `replace` drops learnt walks that the file lacks.
    `learnt` are the ids of walks that have just been written to the file.
    """
    records, path = site.records, file.target_of(path)
    offered = file.load(path)
    described = refreshed(offered)  # once here, instead of on every node at every start
    readmitted = records.forgotten & {mark for name in readmit for mark in site.marks(offered, clean_name(name))}
    records.forgotten -= readmitted
    records.forgetting -= readmitted
    lacking = {g: [] if replace else learnt_and_lacking(site, g, offered) for g in known_groups(site, groups)}
    # Saved first, so that a change that is cut short is still sent, and can still be taken back.
    steps, begun = records.steps, {g: Earlier(None, records.pushed[g].source) for g in lacking.keys() & records.pushed}
    site.note_step(Step(time.time(), begun, readmitted, set(learnt), path if learnt else None))
    _save_as_unsent(site, begun)
    records.steps, updates, earlier = steps, {}, {}
    for group, kept in lacking.items():
        gallery = refreshed(described.adding(kept)) if kept else described
        updates[group] = Update(store(site, group, gallery), kept, site.forgotten_in(offered))
        if updates[group].change:
            version = editing.last_change(site.copy_for(group))
            earlier[group] = Earlier(version, records.pushed.get(group, Pushed()).source)
        site.note_pushed(group, source=path, unsent=True)
    if earlier:
        site.note_step(Step(time.time(), earlier, readmitted, set(learnt), path if learnt else None))
    site.save()
    return updates


def known_groups(site: Site, named: Sequence[str]) -> Sequence[str]:
    """Those named, or else all."""
    known = sorted({DEFAULT_GROUP, *site.records.pushed, *(node.group for node in site.records.nodes.values())})
    if unknown := set(named) - set(known):
        raise GaitError(f"no node is in the group {unknown.pop()!r}; the groups are {', '.join(known)}")
    return list(dict.fromkeys(named)) or known


def store(site: Site, group: str, gallery: Gallery, *, undoable: bool = True) -> Change:
    """As the group's gallery, less anyone who was forgotten."""
    gallery = without_forgotten(site, gallery)
    site.records.people.update(map(site.mark, gallery.people))
    return editing.change(site.copy_for(group), lambda _: gallery, mend=True, undoable=undoable)


def without_forgotten(site: Site, gallery: Gallery) -> Gallery:
    forgotten = set(site.forgotten_in(gallery))
    return gallery.keeping(lambda walk: walk.person not in forgotten)


def last_change(folder: Path) -> float | None:
    """When the change that `undo` would take back was made. None if there is none, or no site."""
    steps = _steps_left(Site(folder)) if Site.exists(folder) else []
    return steps[-1].time if steps else None


def undo(site: Site) -> dict[str, Update]:
    """Takes back the owner's last change to the galleries. The next rollout brings that to the nodes."""
    with site.locked() as records:
        records.steps = _steps_left(site)
        if not records.steps:
            raise GaitError(f"the site in {site.folder} has no change to take back")
        _save_as_unsent(site, _groups_left(site, records.steps[-1]))
        step = records.steps.pop()
        if step.erasure:  # going on unasked would take back something that the owner did not mean
            site.save()
            more = "; another `gaitlab undo` takes back the change before it" if records.steps else ""
            raise GaitError(f"the last change was to forget someone, which cannot be taken back{more}")
        records.forgotten |= step.readmitted
        if step.file and step.file.exists():
            _unlearn(step, step.file)
        updates = {}
        for group in _groups_left(site, step):
            updates[group] = Update(change := editing.undo(site.copy_for(group)))
            follow_if_same(site, group, step.groups[group].source, change.after)
        site.save()
    return updates


def follow_if_same(site: Site, group: str, source: Path | None, gallery: Gallery) -> None:
    """`learn` pushes the file that it adds to, so it must not pick one that would change the group's gallery again."""
    site.records.files.update(filter(None, (source, site.records.pushed.get(group, Pushed()).source)))
    try:
        same = source is not None and file.load(source).id == gallery.id
    except GaitError:
        same = False
    site.note_pushed(group, source=source if same else None)


def _save_as_unsent(site: Site, groups: Iterable[str]) -> None:
    for group in groups:
        site.note_pushed(group, unsent=True)
    site.save()


def _steps_left(site: Site) -> list[Step]:
    """Less the last ones, if erasing a person has left nothing of them."""
    steps = list(site.records.steps)
    while steps and not (steps[-1].erasure or _groups_left(site, steps[-1])):
        steps.pop()
    return steps


def _groups_left(site: Site, step: Step) -> list[str]:
    changed = {group: editing.last_change(site.copy_for(group)) or 0 for group in step.groups}
    return [
        group
        for group, kept in step.groups.items()
        if (changed[group] == kept.version if kept.version else changed[group] >= step.time)
    ]


def _unlearn(step: Step, path: Path) -> None:
    """From the file too, or its next push would bring the walks back. Later edits of it stay."""
    if not any(walk.id in step.learnt for walk in file.load(path).walks):
        return
    if (changed := editing.last_change(path)) and changed <= step.time:
        editing.undo(path)
    else:
        editing.change(path, partial(Gallery.keeping, wanted=lambda walk: walk.id not in step.learnt), undoable=False)


def learnt_and_lacking(site: Site, group: str, offered: Gallery) -> list[Enrolment]:
    """The group's walks that no clip could bring back, and that the owner did not take out of `offered`."""
    try:
        walks = without_forgotten(site, site.gallery(group)).walks
    except GaitError as error:
        raise GaitError(f"{error}; `--replace` pushes the file without what was learnt") from error
    names = {person_id: name for name, person_id in offered.person_ids.items()}
    dealt_with = {walk.id for walk in offered.walks} | offered.removed.keys()
    dismissed = set(offered.removed.values()) - names.keys()
    others_cameras = site.records.nodes.keys() - site.members(group).keys()  # their own groups have what they taught
    return [
        msgspec.structs.replace(walk, person=names.get(walk.person_id, walk.person))
        for walk in walks
        if walk.vouched_by != "clip"
        and walk.id not in dealt_with
        and walk.person_id not in dismissed
        and walk.camera not in others_cameras
    ]
