"""`gaitlab inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitlab.cli.options import Fps, Masks
from gaitnode.cli.output import say


def inspect(
    video: Annotated[Path, typer.Argument(help="A video, or a folder of frames.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the page and the annotated video.")],
    gallery: Annotated[Path | None, typer.Option(help="Match the walks against these people.")] = None,
    dump: Annotated[bool, typer.Option("--dump", help="Add a mask for each frame, and tracks in MOT format.")] = False,
    masks: Masks = False,
    fps: Fps = None,
) -> None:
    """Show what a node sees in a clip, and why each verdict fell as it did."""
    from gaitlab.enrolment.enrol import Reading
    from gaitlab.inspection.outputs import PAGE, inspect_clip
    from gaitnode.clips import MASKS_HINT
    from gaitnode.gallery.file import load
    from gaitnode.gallery.gallery import Gallery

    survey = inspect_clip(video, output, load(gallery) if gallery else Gallery(), Reading(masks, fps), dump=dump)
    walks = [account for account in survey.accounts if account.event]
    for walk in walks:
        say(f"#{walk.number} {walk.start:.1f}-{walk.end:.1f} s: {walk.verdict}. {walk.why}")
    if not walks:
        say(f"No walk was found{f'; {MASKS_HINT}' if masks else ''}.", err=True)
    say(f"Open {output / PAGE}")
