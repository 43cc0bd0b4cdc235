"""The losses, and gradient descent on them."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from capcast.forecasting.levels import LEVELS
from training.mixer import Mixer, Weights
from training.supply import Examples

Report = Callable[[str], None]

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
HIGHS_WEIGHT = 0.5

_LEVELS = torch.tensor(LEVELS, dtype=torch.float32)
# The pinball loss of a far quantile is small, so each is scaled up to be learned about as well.
_EMPHASIS = (4 * _LEVELS * (1 - _LEVELS)) ** -0.3
# 1 from level 0.2 to 0.8, less at 0.1 and 0.9, and 0 in the tails.
_BODY = ((torch.minimum(_LEVELS, 1 - _LEVELS) - 0.05) * 13).clamp(0, 1)


def _relative_pinball(
    quantiles: Tensor, actual: Tensor, floor: Tensor, hindsight: Tensor
) -> Tensor:
    """Each series' loss over the loss that it expected, so that quiet ones count as much as loud.

    Dividing by the loss that came would reward overconfidence. Levels with `hindsight` do it
    anyway, which stops rare upheavals from blurring every ordinary forecast.
    """
    known = ~actual.isnan()
    error = actual.nan_to_num()[..., None] - quantiles
    losses = (_LEVELS * error - error.clamp(max=0)) * known[..., None]
    with torch.no_grad():
        count = known.sum(1, keepdim=True).clamp(min=2)
        widths = quantiles[..., [2, 4, 7, 10, 12, 14]].diff(dim=2).abs().mean(1, keepdim=True)
        expected = widths @ torch.tensor([0.05, 0.14, 0.14, 0.06, 0.01]) + floor
        body = losses @ _BODY / _BODY.sum()
        # Only a few steps are sampled, so a spike in one must not pass for an upheaval.
        came = (body.sum(1, keepdim=True) - body).clamp(min=0) / (count - 1) + floor
        surprise = (came / expected).clamp(min=0.3)[..., None]
        weights = _EMPHASIS * surprise**-hindsight / (expected * count)[..., None]
    return (losses * weights).sum(1).mean()


def _steps_loss(quantiles: Tensor, batch: Examples) -> Tensor:
    floor = 1e-3 * batch["size"][:, None] + 1e-4
    return _relative_pinball(quantiles, batch["steps.actual"], floor, _BODY)


def _highs_loss(quantiles: Tensor, batch: Examples) -> Tensor:
    """Sizes are judged by their ratio to the need, on a scale that is linear near zero."""
    zero, knee = batch["zero"][:, None], 0.02 * batch["peak"][:, None] + 1e-3
    sizes = torch.asinh((quantiles - zero[..., None]) / knee[..., None])
    needs = torch.asinh((batch["highs.actual"] - zero) / knee)
    return _relative_pinball(sizes, needs, torch.tensor(0.01), 0 * _BODY)


def learn(batches: Iterator[Examples], updates: int, report: Report) -> Weights:
    """The whole network, from nothing."""
    mixer = _new_mixer(next(batches))

    def loss(batch: Examples) -> Tensor:
        answers = mixer(batch)
        steps = _steps_loss(answers["steps"], batch)
        return steps + HIGHS_WEIGHT * _highs_loss(answers["highs"], batch)

    _descend(mixer, loss, batches, updates, report)
    return mixer.export()


def refine_highs(
    weights: Weights, batches: Iterator[Examples], updates: int, report: Report
) -> Weights:
    """The head for peaks and percentiles again, with the rest held still."""
    mixer = _new_mixer(next(batches))
    mixer.load(weights)
    mixer.trunk.requires_grad_(False)
    del mixer.heads["steps"]

    def loss(batch: Examples) -> Tensor:
        return _highs_loss(mixer(batch)["highs"], batch)

    _descend(mixer.heads, loss, batches, updates, report)
    return weights | {name: part for name, part in mixer.export().items() if "highs" in name}


def _new_mixer(like: Examples) -> Mixer:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # so that sums round the same way on any number of cores
    torch.set_flush_denormal(True)
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"
    return Mixer(like)


def _descend(
    part: nn.Module,
    loss: Callable[[Examples], Tensor],
    batches: Iterator[Examples],
    updates: int,
    report: Report,
) -> None:
    matrices, biases = ([p for p in part.parameters() if p.ndim == axes] for axes in (2, 1))
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(biases, fused=True),
    ]
    for update in range(1, updates + 1):
        part.zero_grad()
        loss(next(batches)).backward()
        if nn.utils.clip_grad_norm_(part.parameters(), 1.0).isfinite():
            for optimiser in optimisers:
                pace = min(update / 100, 1.25 * (1 - update / updates), 1)
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * pace
                optimiser.step()
        if update % 1000 == 0:
            report(f"update {update:,} of {updates:,}")
