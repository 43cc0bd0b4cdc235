"""The peak network's loss."""

from collections.abc import Callable

import torch
from torch import Tensor

from capcast.forecasting.default.peaks.mixing import leaps, mixed, room_features
from capcast.forecasting.levels import LEVELS, RAMPS
from training.learning import expected_loss, pinball
from training.networks import Batch, Head, Trainee

TRUNK, WIDTH, LEAP_WIDTH = 176, 72, 24
TWINS = 192  # of a batch
STEADINESS = 0.3  # the cost of a change within an hour, against that of an error
LEAP_WEIGHT = 10
_KNEE = 0.02  # sizes are judged by their ratio to the need, down to this share of the recent peak


def prepare(like: Batch) -> tuple[Trainee, Callable[[Batch], Tensor]]:
    """A new network, and its loss. It starts near the recent peaks, with no growth or leap."""
    count, ways = like["centres"].shape[1], like["rises"].shape[1]
    start = torch.zeros(3 * (count + ways) + len(RAMPS))
    start[3 * count : -len(RAMPS) : ways] = 4
    head = Head(TRUNK, like["peaks"].shape[2], WIDTH, start)
    leap = Head(like["traits"].shape[1], 6, LEAP_WIDTH, torch.linspace(-8, -1, len(LEVELS)))
    network = Trainee(like["summary"], TRUNK, {"peaks": head, "leaps": leap})

    def quantiles(state: Tensor, batch: Batch) -> Tensor:
        outputs = head(state, batch["peaks"]).mT
        return mixed(torch, outputs, batch["centres"], batch["rises"], batch["reference"])[0]

    def loss(batch: Batch) -> Tensor:
        found = quantiles(network.state(batch["summary"]), batch)
        sizes = torch.asinh(found / _KNEE)
        expected = expected_loss(sizes)[..., None] + 0.03
        errors = pinball(sizes, torch.asinh(batch["actual"] / _KNEE)) / expected

        twins = {k.removeprefix("twin."): v[:TWINS] for k, v in batch.items() if "twin" in k}
        later = quantiles(network.state(twins["summary"]), twins) * twins["height"][:, None, None]
        change = (torch.asinh(later / _KNEE) - sizes[:TWINS, -2:]).abs()
        far = batch["timing"][:TWINS, 0, -2:, None].clamp(0, 3) / 3
        restless = far * change / expected[:TWINS, -2:].clamp(max=0.1)

        capacity = batch["capacity"][:, None]
        full = (found.detach() / capacity[..., None]).nan_to_num()
        outputs = leap(batch["traits"], room_features(torch, full, batch["timing"]).mT).mT
        leapt = full + leaps(torch, outputs) * (1 - full).clamp(min=0)
        room_errors = pinball(leapt, batch["actual"] / capacity) * (full < 1)
        return errors.mean() + STEADINESS * restless.mean() + LEAP_WEIGHT * room_errors.mean()

    return network, loss
