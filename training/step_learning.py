"""The step network's mixing and loss, with gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

from capcast.forecasting.levels import BLEND, RAMPS
from training.learning import expected_loss, pinball
from training.networks import Batch, Head, Trainee

TRUNK, WIDTH = 224, 64

# Ordinary forecasts are not blurred for the sake of rare upheavals; the tails allow for those.
_HINDSIGHT = torch.tensor([0, 0, 0.2, 0.35, 1, 1, 1, 1, 1, 1, 1, 0.4, 0.3, 0, 0, 0])  # by level


def prepare(like: Batch) -> tuple[Trainee, Callable[[Batch], Tensor]]:
    """A new network, and its loss. It starts as an even mixture, with no growth or nudges."""
    count, ways, nudges = (like[name].shape[2] for name in ("centres", "rises", "nudges"))
    sizes = [3 * count, 3 * ways, len(RAMPS), nudges]
    start = torch.zeros(sum(sizes))
    _, growth, ramps, _ = start.split(sizes)
    growth[::ways], ramps[:] = 4, -2
    head = Head(TRUNK, like["steps"].shape[2], WIDTH, start)
    network = Trainee(like["summary"], TRUNK, {"steps": head})

    def loss(batch: Batch) -> Tensor:
        outputs = head(network.state(batch["summary"]), batch["steps"])
        return _loss(_mixed(*outputs.split(sizes, dim=2), batch), batch)

    return network, loss


def _mixed(weights: Tensor, growth: Tensor, ramps: Tensor, gates: Tensor, batch: Batch) -> Tensor:
    weights, growth = (part.exp().unflatten(2, (3, -1)) for part in (weights, growth))
    total = weights.sum(3)
    shift = (weights * batch["centres"][:, :, None]).sum(3) / total
    shift = shift + (growth * batch["rises"][:, :, None]).sum(3) / growth.sum(3)
    shift = shift + (gates * batch["nudges"]).sum(2, keepdim=True)
    shaped = weights[..., : batch["shapes"].shape[2]] / total[..., None]
    mixed = ((shaped @ batch["shapes"].float() + shift[..., None]) * torch.from_numpy(BLEND)).sum(2)
    return mixed + (ramps.exp() * batch["noise"][:, None, None]) @ torch.from_numpy(RAMPS)


def _loss(quantiles: Tensor, batch: Batch) -> Tensor:
    losses, floor = pinball(quantiles, batch["actual"]), 1e-3 * batch["size"][:, None] + 1e-4
    with torch.no_grad():
        count = (~batch["actual"].isnan()).sum(1, keepdim=True).clamp(min=2)
        expected = expected_loss(quantiles).mean(1, keepdim=True) + floor
        body = losses @ _HINDSIGHT / _HINDSIGHT.sum()
        # Only a few steps are sampled, so a spike in one must not pass for an upheaval.
        came = (body.sum(1, keepdim=True) - body).clamp(min=0) / (count - 1) + floor
        surprise = (came / expected).clamp(min=0.3)[..., None]
        weights = surprise**-_HINDSIGHT / (expected * count)[..., None]
    return (losses * weights).sum(1).mean()
