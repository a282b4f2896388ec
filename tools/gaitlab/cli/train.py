"""`gaitlab train`: everything in `gaitmodels`, made again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import gaitmodels
from gaitlab.cli.options import Fps, Masks, new_app
from gaitnode.cli.output import say

if TYPE_CHECKING:
    from gaitlab.training.run import Run

app = new_app("Train networks and fit constants. `gaitlab enroll --models DIR` puts the results into a gallery.")

CasiaB = Annotated[Path, typer.Argument(metavar="CASIA_B", help="Its folders of PNGs, or packed NNN.npz files.")]
Folder = Annotated[
    Path, typer.Option("--output", "-o", file_okay=False, help="The folder for the results and checkpoints.")
]
Site = Annotated[Path | None, typer.Option(help="Fine-tune the shipped network, adding this gallery's walks.")]
Start = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Fine-tune this weights file.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Default: a whole run, or a tenth to fine-tune.")]
Seed = Annotated[int, typer.Option(min=0)]


@app.command()
def embedding(
    casia_b: CasiaB, output: Folder, site: Site = None, start: Start = None, steps: Steps = None, seed: Seed = 0
) -> None:
    """Train the gait embedding, and calibrate the verdict on it. Run again to resume."""
    from gaitlab.datasets.casia import TRAINING, read_casia
    from gaitlab.datasets.site import site_recordings
    from gaitlab.own_models import own_models
    from gaitlab.training.embedding import STEPS, train_embedding
    from gaitlab.training.strips import fit_strips
    from gaitnode.cues.models import Models

    training = read_casia(casia_b, TRAINING) + site_recordings(site)
    train_embedding(training, _run(output, _weights("embedding", start, site), steps, STEPS, seed))
    (output / "strips.npz").write_bytes(fit_strips(Models(own_models(output)), training))
    verdict(casia_b, output)


@app.command()
def refiner(
    casia_b: CasiaB,
    output: Folder,
    scene: Annotated[list[Path], typer.Option(help="A clip whose median picture is an empty scene. Repeatable.")],
    nobody: Annotated[
        list[Path] | None, typer.Option(help="A clip in which only other things move. Repeatable.")
    ] = None,
    poses: Annotated[Path | None, typer.Option(help="Weizmann's masks, for poses other than walking.")] = None,
    site: Site = None,
    steps: Steps = None,
    seed: Seed = 0,
) -> None:
    """Train the mask refiner on silhouettes pasted into scenes. Run again to resume."""
    from gaitlab.datasets.casia import TRAINING, read_casia
    from gaitlab.datasets.site import site_recordings
    from gaitlab.datasets.weizmann import read_weizmann
    from gaitlab.training.refiner import STEPS, train_refiner

    walks = read_casia(casia_b, TRAINING) + site_recordings(site)
    other_poses = [clip.walk for clip in read_weizmann(poses)] if poses else []
    train_refiner(
        walks, other_poses, scene, nobody or [], _run(output, _weights("refiner", None, site), steps, STEPS, seed)
    )
    say(f"Wrote the refiner to {output}")


@app.command()
def cues(casia_b: CasiaB, output: Folder) -> None:
    """Fit the three published cues, the conditions and the finder of hidden parts, and calibrate the verdict."""
    from gaitlab.datasets.casia import TRAINING, read_casia
    from gaitlab.parallel import with_progress
    from gaitlab.training.cues import fit_conditions, fit_covariance, fit_eigengait, fit_parts
    from gaitlab.training.hidden import fit_hidden

    training = read_casia(casia_b, TRAINING)
    output.mkdir(parents=True, exist_ok=True)
    fits = {"eigengait": fit_eigengait, "parts": fit_parts, "covariance": fit_covariance, "conditions": fit_conditions}
    for name, fit in with_progress(fits.items(), "Fitting cues", len(fits)):
        (output / f"{name}.npz").write_bytes(fit(training))
    (output / "hidden.npz").write_bytes(fit_hidden(training))
    verdict(casia_b, output)


@app.command()
def verdict(casia_b: CasiaB, output: Folder) -> None:
    """Weigh the cues and calibrate the verdict, for the models in the folder and the shipped ones that it lacks."""
    from gaitlab.datasets.casia import CALIBRATION, TRAINING, read_casia
    from gaitlab.own_models import own_models
    from gaitlab.training.trials import film, trials
    from gaitlab.training.verdict import fit_verdict
    from gaitnode.cues.cue import IDENTITY_CUES
    from gaitnode.cues.models import CUE_FILES, Models

    held_out, models = read_casia(casia_b, CALIBRATION), Models(own_models(output))
    output.mkdir(parents=True, exist_ok=True)
    played = list(trials(models, film(held_out, read_casia(casia_b, TRAINING), models.own)))
    (output / "verdict.json").write_bytes(fit_verdict(played, IDENTITY_CUES, models.tags))
    # A calibration holds for these very files, so they go with it: a later release may ship others.
    for name in set(CUE_FILES) - ({"embedding.tflite"} if "embedding.onnx" in models.own else set()):
        (output / name).write_bytes(models.read(name))
    say(f"Calibrated the models in {output} on {sum(len(trials.walkers) for trials in played)} trials")


@app.command()
def actions(
    clips: Annotated[
        Path, typer.Argument(help="A folder of clips for each action, one named walk; or Weizmann's masks.")
    ],
    output: Folder,
    walks: Annotated[
        Path | None, typer.Option(help="With Weizmann's masks: CASIA-B, for walking from all sides.")
    ] = None,
    masks: Masks = False,
    fps: Fps = None,
) -> None:
    """Build a dictionary of actions."""
    from gaitlab.datasets.casia import TRAINING, read_casia
    from gaitlab.datasets.site import labelled_walks
    from gaitlab.training.actions import fit_actions, fit_standard_actions

    if clips.is_file():
        dictionary = fit_standard_actions(clips, read_casia(walks, TRAINING) if walks else [])
    else:
        dictionary = fit_actions(labelled_walks(clips, masks=masks, fps=fps))
    output.mkdir(parents=True, exist_ok=True)
    (output / "actions.npz").write_bytes(dictionary)
    say(f"Wrote the dictionary to {output}")


def _weights(network: str, start: Path | None, site: Path | None) -> bytes | None:
    """Those to fine-tune, if any."""
    return start.read_bytes() if start else gaitmodels.read(f"{network}.weights.npz") if site else None


def _run(folder: Path, weights: bytes | None, steps: int | None, usual_steps: int, seed: int) -> "Run":
    from gaitlab.training.run import Run

    folder.mkdir(parents=True, exist_ok=True)
    return Run(folder, steps or (usual_steps if weights is None else usual_steps // 10), seed, weights)
