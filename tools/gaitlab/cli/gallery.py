"""`gaitlab enroll` and `gaitlab gallery`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitlab.cli.options import Fps, Json, Masks, OwnModels, new_app
from gaitnode.errors import GaitError

if TYPE_CHECKING:
    from gaitnode.gallery.gallery import Gallery

app = new_app("Show or edit a gallery.")

GalleryFile = Annotated[Path, typer.Argument(metavar="GALLERY")]
Camera = Annotated[str | None, typer.Option(metavar="ID", help="The camera that filmed the clips, by its id.")]


def enroll(
    people: Annotated[Path, typer.Argument(help="A folder for each person, named after them, holding their clips.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The gallery to write.")],
    masks: Masks = False,
    fps: Fps = None,
    camera: Camera = None,
    models: OwnModels = None,
) -> None:
    """Make a gallery from clips of people walking."""
    from gaitlab.enrolment.editing import locked, people_at_stake
    from gaitlab.enrolment.enrol import Reading, enrol, find_people
    from gaitlab.own_models import calibrated_models
    from gaitnode.gallery.gallery import Gallery

    keep = people_at_stake(output)
    gallery = enrol(
        Gallery(models=calibrated_models(models)), find_people(people), Reading(masks, fps, camera), keep=keep
    )
    _audit(gallery, gallery.people)
    with locked(output):
        if dropped := sorted(set(people_at_stake(output)) - set(gallery.people)):
            typer.echo(f"note: no longer enrolled, for lack of a folder in {people}: {', '.join(dropped)}", err=True)
        _save(gallery, output)


@app.command()
def show(path: GalleryFile, json: Json = False) -> None:
    """List the enrolled people and their walks."""
    import msgspec

    from gaitnode.gallery.file import load

    gallery = load(path)
    sources: dict[str, list[str]] = {person: [] for person in gallery.people}
    for walk in gallery.walks:
        sources[walk.person].append(walk.source)
    if json:
        people = [{"name": name, "walks": len(own), "sources": sorted(set(own))} for name, own in sources.items()]
        typer.echo(msgspec.json.encode({"id": gallery.id, "people": people, "models": sorted(gallery.models)}))
        return
    typer.echo(_headline(gallery, path))
    for name, own in sources.items():
        typer.echo(f"  {name}: {len(own)} from {', '.join(sorted(set(own)))}")
    if gallery.models:
        typer.echo(f"Its own models: {', '.join(sorted(gallery.models))}")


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
    from gaitlab.enrolment.enrol import Reading, enrol
    from gaitnode.gallery.file import load
    from gaitnode.gallery.gallery import Gallery, clean_name
    from gaitnode.video.files import find_clips

    name, before = clean_name(name), load(path)
    if Path(name).suffix == clips[0].suffix != "" and Path(name).is_file():
        raise GaitError(f"{name} is a clip; put the person's name before the clips")
    found = [(name, clip) for given in clips for clip in (given.is_dir() and find_clips(given)) or [given]]
    walks = enrol(Gallery(models=before.models), found, Reading(masks, fps, camera)).walks
    with _editing(path) as gallery:  # reading clips is slow, and the file may have changed meanwhile
        saved = _save(gallery.adding(walks), path)
    _audit(saved, [name])


@app.command()
def remove(path: GalleryFile, name: str) -> None:
    """Take a person out of this file. `gaitlab fleet forget` also takes them off the nodes."""
    with _editing(path) as gallery:
        rest = gallery.without(name)
        if rest.people == gallery.people:
            raise GaitError(f"{name} is not in {path}; `gaitlab gallery show` lists who is")
        _save(rest, path)


@app.command()
def refresh(path: GalleryFile, models: OwnModels = None) -> None:
    """Describe the stored walks again, by the gallery's models or new ones, so that nodes need not."""
    from gaitlab.own_models import calibrated_models
    from gaitnode.gallery.gallery import Gallery

    with _editing(path) as gallery:
        _save(Gallery(gallery.walks, calibrated_models(models) or gallery.models), path)


@contextmanager
def _editing(path: Path) -> Iterator["Gallery"]:
    from gaitlab.enrolment.editing import locked
    from gaitnode.gallery.file import load

    load(path)  # a mistyped name gets its message, and no lock file
    with locked(path):
        yield load(path)


def _audit(gallery: "Gallery", people: Collection[str]) -> None:
    from gaitlab.enrolment.audit import doubts

    for doubt in doubts(gallery, people):
        typer.echo(f"note: {doubt}", err=True)


def _save(gallery: "Gallery", path: Path) -> "Gallery":
    """Returns it as saved, with current descriptors."""
    from gaitnode.gallery.file import save
    from gaitnode.gallery.matcher import refreshed

    save(current := refreshed(gallery), path)
    typer.echo(_headline(current, path))
    return current


def _headline(gallery: "Gallery", path: Path) -> str:
    people, walks = len(gallery.people), len(gallery.walks)
    counts = f"{people} {'person' if people == 1 else 'people'}, {walks} walk{'s' * (walks != 1)}"
    return f"{path}: {counts} (gallery {gallery.id})"
