"""The seeded, resumable training loop that both networks use."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch import Tensor, nn

from gaitnode.errors import GaitError
from gaitnode.storage import write_atomically

MUON_RATE = 0.02
ADAM_RATE = 2e-3
MOMENTUM = 0.95
KERNEL_DECAY = 0.02
WARM_UP_STEPS = 100
COOL_DOWN_SHARE = 0.6
CHECKPOINT_STEPS = 100


def train(
    network: nn.Module, loss_at: Callable[[int], Tensor], steps: int, checkpoint: Path, pace: float = 1.0
) -> Iterator[tuple[int, float]]:
    """Train in place, from the checkpoint if there is one, and yield (steps done, loss).

    `loss_at(step)` draws its batch from the step's number, so a resumed run equals an unbroken one.
    Convolutions follow Muon (Jordan et al. 2024), the rest AdamW. `pace` scales both rates.
    """
    kernels = [m.weight for m in network.modules() if isinstance(m, nn.Conv2d) and min(m.weight.shape[:2]) >= 8]
    adam = torch.optim.AdamW([p for p in network.parameters() if all(p is not k for k in kernels)], weight_decay=0.02)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    done = 0
    if checkpoint.exists():
        try:
            saved = torch.load(checkpoint, weights_only=True, map_location=kernels[0].device)
            network.load_state_dict(saved["network"])
            adam.load_state_dict(saved["adam"])
        except (RuntimeError, UnpicklingError, EOFError) as error:
            raise GaitError(f"{checkpoint} is damaged or from another release; delete it to start afresh") from error
        momenta, done = saved["momenta"], saved["done"]
    network.train()
    for step in range(done + 1, steps + 1):
        rate = pace * min(1.0, step / WARM_UP_STEPS, (steps + 1 - step) / (COOL_DOWN_SHARE * steps))
        network.zero_grad()
        loss = loss_at(step)
        torch.autograd.backward(loss)
        adam.param_groups[0]["lr"] = ADAM_RATE * rate
        adam.step()
        _muon_step(kernels, momenta, MUON_RATE * rate)
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            state = {"network": network.state_dict(), "adam": adam.state_dict(), "momenta": momenta, "done": step}
            torch.save(state, buffer := io.BytesIO())
            write_atomically(checkpoint, buffer.getvalue())
        yield step, loss.item()
    network.eval()


@torch.no_grad()
def _muon_step(kernels: list[Tensor], momenta: list[Tensor], rate: float) -> None:
    # torch.optim.Muon takes only 2-D weights and works in bfloat16, which most CPUs emulate slowly.
    for kernel, momentum in zip(kernels, momenta, strict=True):
        assert kernel.grad is not None
        momentum.lerp_(kernel.grad, 1 - MOMENTUM)
        update = _orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
        kernel.mul_(1 - rate * KERNEL_DECAY).sub_(update.reshape(kernel.shape), alpha=rate)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push the singular values towards 1 by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
