"""The losses, and gradient descent on them."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from capcast.forecasting.levels import LEVELS
from training.mixer import Mixer
from training.supply import Examples

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
HIGHS_WEIGHT = 0.7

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


def loss(answers: dict[str, Tensor], batch: Examples) -> Tensor:
    floor = 1e-3 * batch["size"][:, None] + 1e-4
    steps = _relative_pinball(answers["steps"], batch["steps.actual"], floor, _BODY)

    # Sizes are judged by their ratio to the need, on a scale that is linear near zero.
    zero, knee = batch["zero"][:, None], 0.02 * batch["peak"][:, None] + 1e-3
    sizes = torch.asinh((answers["highs"] - zero[..., None]) / knee[..., None])
    needs = torch.asinh((batch["highs.actual"] - zero) / knee)
    return steps + HIGHS_WEIGHT * _relative_pinball(sizes, needs, torch.tensor(0.02), 0 * _BODY)


def learn(batches: Iterator[Examples], updates: int, report: Callable[[int, Mixer], None]) -> Mixer:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # so that sums round the same way on any number of cores
    torch.set_flush_denormal(True)
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"
    mixer = Mixer(next(batches))
    matrices, biases = ([p for p in mixer.parameters() if p.ndim == axes] for axes in (2, 1))
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(biases, fused=True),
    ]
    for update in range(1, updates + 1):
        batch = next(batches)
        mixer.zero_grad()
        loss(mixer(batch), batch).backward()
        if torch.nn.utils.clip_grad_norm_(mixer.parameters(), 1.0).isfinite():
            for optimiser in optimisers:
                pace = min(update / 100, 1.25 * (1 - update / updates), 1)
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * pace
                optimiser.step()
        if update % (max(updates // 20, 1)) == 0:
            report(update, mixer)
    return mixer
