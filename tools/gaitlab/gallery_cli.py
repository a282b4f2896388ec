"""`gaitlab enroll` and `gaitlab gallery`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitlab.options import Fps, Json, Masks, new_app
from gaitnode.errors import GaitError

if TYPE_CHECKING:
    from collections.abc import Collection

    from gaitnode.gallery.gallery import Gallery

app = new_app("Show or edit a gallery.")

GalleryFile = Annotated[Path, typer.Argument(metavar="GALLERY")]
OwnModels = Annotated[Path | None, typer.Option(help="A folder from `gaitlab train`, in place of the shipped models.")]


def enroll(
    people: Annotated[Path, typer.Argument(help="A folder for each person, named after them, holding their clips.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The gallery to write.")],
    masks: Masks = False,
    fps: Fps = None,
    models: OwnModels = None,
) -> None:
    """Make a gallery from clips of people walking."""
    from gaitlab.enrol import Reading, enrol, find_people
    from gaitlab.own_models import calibrated_models
    from gaitnode.gallery.file import people_at_stake
    from gaitnode.gallery.gallery import Gallery

    enrolled_so_far = people_at_stake(output)
    gallery = enrol(
        Gallery(models=calibrated_models(models)), find_people(people), Reading(masks, fps), keep=enrolled_so_far
    )
    if dropped := sorted(set(enrolled_so_far) - set(gallery.people)):
        typer.echo(f"note: no longer enrolled, for lack of a folder in {people}: {', '.join(dropped)}", err=True)
    _save(gallery, output, check=gallery.people)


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
) -> None:
    """Enrol a new person, or more walks of an enrolled one."""
    from gaitlab.enrol import Reading, enrol
    from gaitnode.gallery.file import load
    from gaitnode.gallery.gallery import clean_name
    from gaitnode.video.files import find_clips

    name = clean_name(name)
    found = [(name, clip) for given in clips for clip in (given.is_dir() and find_clips(given)) or [given]]
    _save(enrol(load(path), found, Reading(masks, fps)), path, check=[name])


@app.command()
def remove(path: GalleryFile, name: str) -> None:
    """Take a person out of this file. `gaitlab fleet forget` also takes them off the nodes."""
    from gaitnode.gallery.file import load

    gallery = load(path)
    rest = gallery.without(name)
    if rest.people == gallery.people:
        raise GaitError(f"{name} is not in {path}; `gaitlab gallery show` lists who is")
    _save(rest, path)


@app.command()
def refresh(path: GalleryFile, models: OwnModels = None) -> None:
    """Describe the stored walks again, by the shipped models or your own, so that nodes need not."""
    from gaitlab.own_models import calibrated_models
    from gaitnode.gallery.file import load
    from gaitnode.gallery.gallery import Gallery

    gallery = load(path)
    _save(Gallery(gallery.walks, calibrated_models(models) or gallery.models), path)


def _save(gallery: "Gallery", path: Path, check: "Collection[str]" = ()) -> None:
    from gaitlab.audit import doubts
    from gaitnode.gallery.file import save
    from gaitnode.gallery.matcher import refreshed

    gallery = refreshed(gallery)
    for doubt in doubts(gallery, check):
        typer.echo(f"note: {doubt}", err=True)
    save(gallery, path)
    typer.echo(_headline(gallery, path))


def _headline(gallery: "Gallery", path: Path) -> str:
    people, walks = len(gallery.people), len(gallery.walks)
    counts = f"{people} {'person' if people == 1 else 'people'}, {walks} walk{'s' * (walks != 1)}"
    return f"{path}: {counts} (gallery {gallery.id})"
