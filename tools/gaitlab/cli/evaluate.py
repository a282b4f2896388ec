"""`gaitlab evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitlab.cli.options import Fps, Json, Masks, OwnModels


def evaluate(
    source: Annotated[
        Path, typer.Argument(help="A folder of people as for `enroll`, CASIA-B's folder, or Weizmann's .mat file.")
    ],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write this HTML page too.")] = None,
    json: Json = False,
    masks: Masks = False,
    fps: Fps = None,
    models: OwnModels = None,
) -> None:
    """Measure how well your own people are recognised, or run a standard protocol."""
    from gaitlab.enrolment.enrol import Reading
    from gaitlab.evaluation.run import report_on
    from gaitlab.own_models import chosen_models
    from gaitnode.cues.models import Models

    report_on(source, Models(chosen_models(models)), Reading(masks, fps), output, json=json)
