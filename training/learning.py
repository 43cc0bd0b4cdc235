"""What both networks learn by: a pinball loss, and gradient descent on it."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from capcast.forecasting.levels import LEVELS
from training.networks import Batch
from training.supply import Arrays

type Report = Callable[[str], None]

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05

_LEVELS = torch.tensor(LEVELS, dtype=torch.float32)
# The pinball loss of a far quantile is small, so each is scaled up to be learned about as well.
_EMPHASIS = (4 * _LEVELS * (1 - _LEVELS)) ** -0.3
_MOMENTUM = 0.95


def pinball(quantiles: Tensor, actual: Tensor) -> Tensor:
    """[example, column, LEVELS]; 0 where `actual` is NaN."""
    error = actual.nan_to_num()[..., None] - quantiles
    return (_LEVELS * error - error.clamp(max=0)) * (_EMPHASIS * ~actual.isnan()[..., None])


def expected_loss(quantiles: Tensor) -> Tensor:
    """[example, column]: about the pinball loss that these quantiles expect, if they are right.

    Dividing by it makes quiet series count as much as loud ones. Dividing by the loss that came
    would reward overconfidence.
    """
    widths = quantiles.detach()[..., [2, 4, 7, 10, 12, 14]].diff(dim=2).abs()
    return widths @ torch.tensor([0.05, 0.14, 0.14, 0.06, 0.01])


def tensors(arrays: Arrays) -> Batch:
    return {name: torch.from_numpy(part) for name, part in arrays.items()}


def descend(
    network: nn.Module,
    loss: Callable[[Batch], Tensor],
    batches: Iterator[Arrays],
    updates: int,
    report: Report,
) -> None:
    """Muon for the matrices and Adam for the biases, at a rate that falls to zero."""
    matrices, biases = ([p for p in network.parameters() if p.ndim == axes] for axes in (2, 1))
    adam, momenta = torch.optim.Adam(biases, fused=True), [torch.zeros_like(p) for p in matrices]
    recent = 0.0
    for update in range(1, updates + 1):
        network.zero_grad()
        (value := loss(tensors(next(batches)))).backward()
        if nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            rate = LEARNING_RATE * min(update / 100, 1.25 * (1 - update / updates), 1)
            adam.param_groups[0]["lr"] = rate
            adam.step()
            for matrix, momentum in zip(matrices, momenta, strict=True):
                _muon_step(matrix, momentum, rate)
            recent += min(value.item(), 100) / 500
        if update % 500 == 0:
            report(f"update {update:,} of {updates:,}, loss {recent:.4f}")
            recent = 0


@torch.no_grad()
def _muon_step(matrix: Tensor, momentum: Tensor, rate: float) -> None:
    """PyTorch's own Muon works in bfloat16, which most processors only emulate, slowly."""
    momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
    step = matrix.grad.lerp(momentum, _MOMENTUM)
    wide = step if len(step) <= step.shape[1] else step.T
    wide = wide / (wide.norm() + 1e-12)
    for _ in range(4):  # Newton-Schulz steps bring every singular value near 1
        gram = wide @ wide.T
        wide = torch.addmm(
            wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445
        )
    step = wide if wide.shape == matrix.shape else wide.T
    matrix.mul_(1 - rate * WEIGHT_DECAY).sub_(step, alpha=0.2 * rate * max(matrix.shape) ** 0.5)
