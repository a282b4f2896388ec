"""Changing a gallery file so that nothing is lost, taking a change back, and erasing a person for good.

The versions that `undo` goes back to lie in a hidden folder beside the file, each named by the time of its replacement.
"""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

import msgspec
from filelock import FileLock, Timeout

from gaitlab.enrolment.changes import Change
from gaitnode.errors import GaitError
from gaitnode.gallery.file import MAGIC, DamagedGallery, header_of, load, save, target_of
from gaitnode.gallery.gallery import Gallery, clean_name
from gaitnode.storage import drafts_of

KEPT_VERSIONS = 10

log = logging.getLogger(__name__)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold this from loading a file to saving it, or another command's change may be lost. Readers need none."""
    target = target_of(path)
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    with ExitStack() as held:
        try:
            target.parent.stat()  # filelock would make a mistyped folder
            try:
                held.enter_context(lock.acquire(timeout=1))
            except Timeout:
                log.warning("waiting for another command that is changing %s", path)
                held.enter_context(lock)
        except OSError as error:
            raise GaitError(f"cannot change {path}: its folder must be writable ({error.strerror})") from error
        yield


def at_stake(path: Path) -> Gallery:
    """What saving there would replace; nothing, if it is absent or damaged. Fails if that is not safe or possible."""
    folder = target_of(path).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)) or (path.exists() and not path.is_file()):
        raise GaitError(f"cannot write the gallery {path}: give a file name in a folder that exists and is writable")
    if not path.exists() or not path.stat().st_size:
        return Gallery()
    if not header_of(path).startswith(MAGIC):
        raise GaitError(f"{path} exists and is not a gallery; choose another name, or delete it")
    try:
        return load(path)
    except DamagedGallery:  # enrolling again is how it is mended
        log.warning("%s is damaged, so nothing in it can be kept", path)
        return Gallery()


@dataclass(frozen=True)
class Preview:
    """A gallery as it was before some slow work. `change` loads it again only if the file has changed since."""

    header: bytes
    gallery: Gallery

    @classmethod
    def of(cls, path: Path, *, mend: bool = False) -> Self:
        return cls(header_of(path), at_stake(path) if mend else load(path))


def change(
    path: Path,
    edit: Callable[[Gallery], Gallery],
    *,
    create: bool = False,
    mend: bool = False,
    undoable: bool = True,
    preview: Preview | None = None,
) -> Change:
    """Save what `edit` makes of the file as it is now.

    `create` takes a missing file for an empty gallery, and `mend` a damaged one too. A change that is not `undoable`
    is taken back along with the last one that is.
    """
    if not (create or mend or path.is_file()):
        load(path)  # a mistyped name gets its message, and no lock file
    with locked(path):
        if not preview or preview.header != header_of(path):
            preview = Preview.of(path, mend=mend or (create and not path.exists()))
        before = preview.gallery
        done = Change(before, edit(before))
        _remove_drafts(path)
        if undoable and done:
            _keep(before, path)
        save(done.after, path)
        for version in _versions(path)[:-KEPT_VERSIONS]:
            version.unlink()
    return done


def last_change(path: Path) -> float | None:
    """When the change was made that `undo` would take back, in seconds since 1970."""
    versions = _versions(path)
    return int(versions[-1].stem) / 1e9 if versions else None


def changed_galleries(folder: Path) -> list[Path]:
    """The galleries in a folder that have a change to take back."""
    paths = (folder / history.name[1 : -len(".undo")] for history in folder.glob(".?*.undo"))
    return [path for path in paths if path.exists() and _versions(path)]


def undo(path: Path) -> Change:
    if _versions(path):
        with locked(path):
            current = at_stake(path)
            for version in reversed(_versions(path)):
                try:
                    done = Change(current, load(version))
                except DamagedGallery as error:
                    raise GaitError(f"cannot undo: {version} is damaged; delete it to go further back") from error
                if done:  # or else a command was killed before it changed anything
                    # With no note of its removal, a learnt walk would outlive the next push.
                    save(done.after.removing(walk for walk in done.removed if walk.vouched_by != "clip"), path)
                version.unlink()
                if done:
                    return done
    raise GaitError(f"there is no change to {path} that can be taken back")


def holds(path: Path, name: str) -> bool:
    """Whether the person is in the file, a kept version, or what a killed write left."""
    name = clean_name(name)
    return (path.exists() and name in load(path).people) or _is_hidden_beside(path, name)


def _is_hidden_beside(path: Path, name: str) -> bool:
    return any(name in gallery.people for copy in (*_versions(path), *_drafts(path)) if (gallery := _readable(copy)))


def earlier_versions(path: Path) -> list[Gallery]:
    """Those that can be read."""
    return list(filter(None, map(_readable, _versions(path))))


def present_name(path: Path, current: Gallery, name: str) -> str | None:
    """What the file, `current`, now calls whoever last had this name in it. None if they have left, or nobody had."""
    names = {person: now for now, person in current.person_ids.items()}
    newest_first = chain([current], filter(None, map(_readable, reversed(_versions(path)))))
    return next((names.get(gallery.person_ids[name]) for gallery in newest_first if name in gallery.people), None)


def erase(path: Path, name: str, *, alone: bool = False) -> bool:
    """Take a person out of the file and all that lies hidden beside it. Returns whether any of that held them.

    `alone`: no site forgets them too. So their id stays, by which a push drops what was learnt of them.
    """
    if not (path.exists() or _versions(path) or _drafts(path)):
        return False
    name = clean_name(name)
    with locked(path):
        current = load(path) if path.exists() else Gallery()
        if alone and (now := present_name(path, current, name)) not in (None, name):
            raise GaitError(f"{name} is now called {now}, so nothing was erased; give that name")
        held = name in current.people or _is_hidden_beside(path, name)
        _remove_drafts(path)
        without = _eraser(name, current, filter(None, map(_readable, _versions(path))), noted=alone)
        # The file goes last: if this is cut short, it still says whose the earlier names and walks are.
        later = rest = without(current)
        for version in reversed(_versions(path)):
            earlier = _readable(version)
            if earlier is None or not Change(kept := without(earlier), later):
                version.unlink()  # nobody can say whom it holds, or undo would find nothing left to take back
                continue
            if kept != earlier:
                save(kept, version)
            later = kept
        if rest != current:
            save(rest, path)
    return held


def _eraser(name: str, current: Gallery, versions: Iterable[Gallery], *, noted: bool) -> Callable[[Gallery], Gallery]:
    """In an earlier version the person may have had another name, and a walk of theirs may have been misfiled."""
    others = {person: other for other, person in current.person_ids.items() if other != name}
    ids: set[str] = set()
    theirs: set[str] = set()
    for gallery in chain(versions, [current]):
        own = [walk for walk in gallery.walks_of(name) if walk.person_id not in others]
        ids |= {walk.person_id for walk in own}
        theirs |= {walk.id for walk in own}
    misfiled = theirs - {walk.id for walk in current.walks if walk.person != name}

    def without(gallery: Gallery) -> Gallery:
        rest = gallery.keeping(lambda walk: walk.person_id not in ids and walk.id not in misfiled)
        # Whoever still has the name here has since been given another.
        walks = (msgspec.structs.replace(w, person=others[w.person_id]) if w.person == name else w for w in rest.walks)
        removed = {walk: person for walk, person in rest.removed.items() if person not in ids}
        return replace(rest, walks=tuple(walks), removed=removed).noting_gone(ids if noted else ())

    return without


def _history(path: Path) -> Path:
    target = target_of(path)
    return target.with_name(f".{target.name}.undo")


def _versions(path: Path) -> list[Path]:
    """Oldest first."""
    versions = (version for version in _history(path).glob("*.gallery") if version.stem.isdecimal())
    return sorted(versions, key=lambda version: int(version.stem))


def _keep(gallery: Gallery, path: Path) -> None:
    _history(path).mkdir(0o700, exist_ok=True)
    stamp = max([time.time_ns(), *(int(version.stem) + 1 for version in _versions(path))])  # a clock can be set back
    save(replace(gallery, visitors=()), _history(path) / f"{stamp}.gallery")  # here they would never expire


def _drafts(path: Path) -> list[Path]:
    return [*drafts_of(target_of(path)), *_history(path).glob(".*.part")]


def _remove_drafts(path: Path) -> None:
    for draft in _drafts(path):
        draft.unlink()


def _readable(path: Path) -> Gallery | None:
    with suppress(GaitError):
        return load(path)
    return None
