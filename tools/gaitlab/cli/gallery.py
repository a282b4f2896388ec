"""`gaitlab enroll`, `gaitlab gallery` and `gaitlab undo`."""

import shlex
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitlab.cli import fleet, household
from gaitlab.cli.options import Fps, Json, Masks, OwnModels, new_app
from gaitnode.cli.output import say, say_json
from gaitnode.errors import GaitError

if TYPE_CHECKING:
    from gaitlab.enrolment.changes import Change
    from gaitlab.enrolment.editing import Preview
    from gaitnode.gallery.gallery import Enrolment, Gallery

app = new_app("Show or edit a gallery.")

GalleryFile = Annotated[Path, typer.Argument(metavar="GALLERY")]
Camera = Annotated[str | None, typer.Option(metavar="ID", help="The camera that filmed the clips, by its id.")]

_tell = partial(say, err=True)


def enroll(
    people: Annotated[Path, typer.Argument(help="A folder for each person, named after them, holding their clips.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The gallery to make, or to bring up to date.")],
    masks: Masks = False,
    fps: Fps = None,
    camera: Camera = None,
    models: OwnModels = None,
) -> None:
    """Make a gallery from clips of people walking. Walks that came into it in other ways are kept."""
    from gaitlab.enrolment.editing import Preview
    from gaitlab.enrolment.enrol import Reading, enrol, find_people
    from gaitlab.enrolment.folders import renewed
    from gaitlab.own_models import chosen_models
    from gaitnode.gallery.gallery import Gallery

    reading, preview, own = Reading(masks, fps, camera), Preview.of(output, mend=True), chosen_models(models)
    clips, begun = find_people(people), preview.gallery
    keep = {walk.folder or walk.person for walk in begun.walks}
    found = enrol(Gallery(models=own or begun.models), clips, reading, keep=keep, tell=_tell)

    def edit(gallery: Gallery) -> Gallery:
        return replace(renewed(gallery, found.walks, clips, begun), models=own or gallery.models)

    saved = _change(output, edit, preview, mend=True)
    _audit(saved, saved.people)


@app.command()
def show(path: GalleryFile, json: Json = False) -> None:
    """List the enrolled people."""
    from gaitnode.gallery.file import load

    gallery = load(path)
    sources: dict[str, list[str]] = {person: [] for person in gallery.people}
    for walk in gallery.walks:
        sources[walk.person].append(walk.source)
    if json:
        people = [
            {"name": name, "id": gallery.person_ids[name], "walks": len(own), "sources": sorted(set(own))}
            for name, own in sources.items()
        ]
        say_json({"id": gallery.id, "people": people, "models": sorted(gallery.models)})
        return
    say(_headline(gallery, path))
    for name, own in sources.items():
        say(f"  {name}: {len(own)} from {', '.join(sorted(set(own)))}")
    if gallery.models:
        say(f"Its own models: {', '.join(sorted(gallery.models))}")


@app.command()
def walks(path: GalleryFile, name: Annotated[str | None, typer.Argument()] = None, json: Json = False) -> None:
    """List one person's walks, or everyone's, with their ids."""
    from gaitnode.gallery.file import load

    gallery = load(path)
    chosen = sorted(gallery.walks, key=lambda walk: walk.person) if name is None else _walks_of(name, gallery, path)
    if json:
        fields = "id", "person", "person_id", "source", "time", "camera", "vouched_by"
        say_json([{field: getattr(walk, field) for field in fields} for walk in chosen])
        return
    for enrolled in chosen:
        walk = enrolled.walk()
        when = f"{enrolled.time.astimezone():%Y-%m-%d %H:%M:%S}" if enrolled.time else "time unknown"
        origin = {"clip": "from", "owner": "named by you, from", "hub": "added by the hub, from"}[enrolled.vouched_by]
        camera = f", camera {enrolled.camera}" if enrolled.camera else ""
        what = f"{walk.seconds:.1f} s {walk.direction}, {origin} {enrolled.source}{camera}"
        say(f"{enrolled.id}  {when:19}  {enrolled.person}: {what}")


@app.command()
def add(
    path: GalleryFile,
    name: str,
    clips: Annotated[list[Path], typer.Argument(help="Videos, folders of frames, or a folder of either.")],
    masks: Masks = False,
    fps: Fps = None,
    camera: Camera = None,
) -> None:
    """Enrol a new person, or more walks of an enrolled one."""
    from gaitlab.enrolment.editing import Preview
    from gaitlab.enrolment.enrol import Reading, enrol
    from gaitnode.gallery.gallery import Gallery, clean_name
    from gaitnode.video.files import find_clips

    name, preview = clean_name(name), Preview.of(path)
    if Path(name).suffix == clips[0].suffix != "" and Path(name).is_file():
        raise GaitError(f"{name} is a clip; put the person's name before the clips")
    named = [(name, clip) for given in clips for clip in (given.is_dir() and find_clips(given)) or [given]]
    found = enrol(Gallery(models=preview.gallery.models), named, Reading(masks, fps, camera), tell=_tell)
    # Reading clips is slow, so they join the file as it is by then.
    _audit(_change(path, lambda gallery: gallery.adding(found.walks), preview), [name])


@app.command()
def remove(
    path: GalleryFile,
    name: str,
    walk: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this walk; see `gallery walks`.")] = None,
) -> None:
    """Take a person, or a walk of theirs, out of this file. `gaitlab undo` can put them back."""

    def edit(gallery: "Gallery") -> "Gallery":
        own = {each.id: each for each in _walks_of(name, gallery, path)}
        if unknown := [wanted for wanted in walk or () if wanted not in own]:
            raise GaitError(f"{name} has no walk {unknown[0]}; `gaitlab gallery walks` lists the ids")
        return gallery.removing(own[wanted] for wanted in walk) if walk else gallery.without(name)

    _change(path, edit)
    if not walk:
        _tell("note: their walks are kept for `gaitlab undo`; `gaitlab gallery erase` deletes them for good")


@app.command()
def erase(path: GalleryFile, name: str) -> None:
    """Delete a person from this file and all that `undo` keeps. `gaitlab fleet forget` also reaches the nodes."""
    from gaitlab.enrolment import editing

    if not editing.erase(path, name, alone=True):
        raise GaitError(f"{name} is neither in {path} nor in its earlier versions; check the spelling of both")
    say(f"erased {name} from {path} and its earlier versions; this cannot be undone")


@app.command()
def rename(path: GalleryFile, name: str, new_name: str) -> None:
    """Give a person another name."""

    def edit(gallery: "Gallery") -> "Gallery":
        _walks_of(name, gallery, path)
        return gallery.renaming(name, new_name)

    _change(path, edit)


@app.command()
def refresh(
    path: GalleryFile,
    models: OwnModels = None,
    shipped: Annotated[bool, typer.Option("--shipped", help="Drop the gallery's own models.")] = False,
) -> None:
    """Describe the stored walks again, by the gallery's models or new ones, so that nodes need not."""
    from gaitlab.own_models import chosen_models

    if shipped and models:
        raise GaitError("give --models or --shipped, not both")
    own = chosen_models(models)
    _change(path, lambda gallery: replace(gallery, models=own) if own or shipped else gallery)


def undo(
    context: typer.Context,
    folder: fleet.SiteDir,
    path: Annotated[Path | None, typer.Argument(metavar="[GALLERY]", help="Only in this file.")] = None,
) -> None:
    """Take back your last change, to the site or to a gallery in this folder. An erasure is never taken back."""
    from gaitlab.enrolment import editing

    site_is_named = household.site_is_named(context)
    if path and site_is_named:
        raise GaitError("give a gallery or --site, not both")
    if not path:
        nearby = [] if site_is_named else editing.changed_galleries(Path())
        time, path = max(((editing.last_change(each) or 0, each) for each in nearby), default=(0, None))
        pushed = fleet.last_site_change(folder) or -1
        if (answered := household.last_answer(folder)) and answered >= max(time, pushed):
            household.undo_answer(folder)
            return
        if site_is_named or pushed >= time:
            fleet.undo_on_site(folder)
            return
    if not path:
        raise GaitError("there is no change to take back, on the site or in this folder; name the gallery's file")
    _report(editing.undo(path), path)


def _walks_of(name: str, gallery: "Gallery", path: Path) -> list["Enrolment"]:
    if not (own := gallery.walks_of(name)):
        raise GaitError(f"{name} is not in {path}; `gaitlab gallery show` lists who is")
    return own


def _audit(gallery: "Gallery", people: Collection[str]) -> None:
    from gaitlab.enrolment.audit import doubts

    for doubt in doubts(gallery, people):
        _tell(f"note: {doubt}")


def _change(
    path: Path, edit: Callable[["Gallery"], "Gallery"], preview: "Preview | None" = None, *, mend: bool = False
) -> "Gallery":
    """Returns it as saved, with current descriptors."""
    from gaitlab.enrolment.editing import change
    from gaitnode.gallery.matcher import refreshed

    done = change(path, lambda gallery: refreshed(edit(gallery)), mend=mend, preview=preview)
    _report(done, path)
    if done and done.before.walks:
        _tell(f"To take this back: gaitlab undo {shlex.quote(str(path))}")
    return done.after


def _report(done: "Change", path: Path) -> None:
    for line in done.lines() or ["no walk or name has changed"]:
        _tell(line)
    say(_headline(done.after, path))


def _headline(gallery: "Gallery", path: Path) -> str:
    from gaitlab.enrolment.changes import count_of_walks

    people = f"{len(gallery.people)} {'person' if len(gallery.people) == 1 else 'people'}"
    return f"{path}: {people}, {count_of_walks(len(gallery.walks))} (gallery {gallery.id})"
