"""One training run of a network: where it starts, where it runs, and what it leaves in its folder."""

import hashlib
import logging
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

from gaitlab.training.loop import train
from gaitnode.arrays import Image
from gaitnode.gait.fitted import Constants, pack

FINE_TUNING_PACE = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    folder: Path
    steps: int
    seed: int = 0
    start: bytes | None = None  # the content of a weights file, to fine-tune it
    device: str = "cuda" if torch.cuda.is_available() else "cpu"

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.from_numpy(np.array(values)).to(self.device)

    def fit(
        self,
        name: str,
        network: nn.Module,
        loss_of: Callable[[int, np.random.Generator], Tensor],
        with_parts: nn.Module,
        data: Iterable[Image],
    ) -> None:
        """Train `with_parts`: the network and whatever its loss learns. The same run on the same `data` resumes."""
        recipe = hashlib.sha256(repr((self.steps, self.seed)).encode() + (self.start or b""))
        for array in data:
            recipe.update(array.tobytes())
        before = {}
        if self.start is not None:
            weights = Constants(f"{name}.weights", self.start)
            before = {key: torch.from_numpy(weights[key]) for key in network.state_dict()}
            network.load_state_dict(before)
        torch.set_flush_denormal(True)  # decayed weights otherwise slow a CPU severalfold
        with_parts.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        steps = train(
            with_parts,
            lambda step: loss_of(step, np.random.default_rng([self.seed, step])),
            self.steps,
            self.folder / f"{name}-{recipe.hexdigest()[:8]}.checkpoint",
            1.0 if self.start is None else FINE_TUNING_PACE,
        )
        with Progress(console=Console(stderr=True)) as progress:
            task = progress.add_task(f"Training the {name}", total=self.steps)
            for step, loss in steps:
                progress.update(task, completed=step)
                if step % max(1, self.steps // 50) == 0:
                    progress.console.print(f"step {step} of {self.steps}: loss {loss:.3f}")
        torch.set_flush_denormal(False)  # it is the whole thread's setting
        if before:  # halfway back, a network keeps most of what fine-tuning taught it, and regains what that cost
            network.load_state_dict({key: (now.cpu() + before[key]) / 2 for key, now in network.state_dict().items()})
        trained = {
            key: (value.half() if value.dim() > 1 else value).cpu().numpy()
            for key, value in network.state_dict().items()
        }
        (self.folder / f"{name}.weights.npz").write_bytes(pack(trained))

    def export(self, name: str, network: nn.Module, input_shape: tuple[int, ...]) -> None:
        """Write ONNX, and TFLite too where the `export` extra is installed."""
        network, example = network.cpu().eval(), (torch.zeros(input_shape),)
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(network, example, input_names=["input"], output_names=["output"], verbose=False)
        assert program is not None
        for node in program.model.graph:
            node.metadata_props.clear()  # stack traces, with the paths of the machine that trained it
        program.save(self.folder / f"{name}.onnx", external_data=False)

        tflite = self.folder / f"{name}.tflite"
        tflite.unlink(missing_ok=True)  # an older one would disagree with the new ONNX
        try:
            import litert_torch
        except ImportError:
            log.warning(
                "%s needs the [export] extra; without it, nodes load ONNX Runtime too",
                tflite,
            )
        else:
            litert_torch.convert(network, example).export(str(tflite))
