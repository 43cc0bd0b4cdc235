"""The shipped network again, in PyTorch, so that it has gradients."""

import numpy as np
import torch
from torch import Tensor, nn

from capcast.forecasting.default.network import BLEND, MAX_LOGIT, RAMPS
from training.supply import Examples

TRUNK = 320
DROPOUT = 0.05
Weights = dict[str, np.ndarray]

WIDTHS = {"steps": 64, "highs": 96}


class Head(nn.Module):
    def __init__(self, name: str, like: Examples) -> None:
        super().__init__()
        self.name, width = name, WIDTHS[name]
        self.shaped = slice(like[f"{name}.shapes"].shape[2])
        count, ways = like[f"{name}.centres"].shape[2], like[f"{name}.rises"].shape[2]
        self.outputs = [3 * count, 3 * ways, len(RAMPS), like[f"{name}.nudges"].shape[2]]
        self.sizes = [width, width, sum(self.outputs)]
        inputs = [like[f"{name}.features"].shape[2], width, width]
        self.layers = nn.ModuleList(
            nn.Linear(*shape, bias=False) for shape in zip(inputs, self.sizes, strict=True)
        )
        self.biases = nn.Linear(TRUNK, sum(self.sizes))
        with torch.no_grad():
            # Start as an even mixture with no growth, narrow ramps and no nudges.
            self.layers[2].weight *= 0.1
            self.biases.weight[2 * width :] *= 0.1
            _, growth, ramps, _ = self.biases.bias[2 * width :].zero_().split(self.outputs)
            growth[::ways], ramps[:] = 4, -2

    def forward(self, state: Tensor, batch: Examples) -> Tensor:
        biases = self.biases(state)[:, None].split(self.sizes, dim=2)
        signal = batch[f"{self.name}.features"].float()
        for number, (layer, bias) in enumerate(zip(self.layers, biases, strict=True)):
            signal = layer(signal) + bias
            signal = signal.relu() if number < 2 else signal
        weights, growth, ramps, gates = signal.split(self.outputs, dim=2)
        weights, growth = (_positive(part).unflatten(2, (3, -1)) for part in (weights, growth))
        total = weights.sum(3)
        shift = (weights * batch[f"{self.name}.centres"][:, :, None]).sum(3) / total
        shift = shift + (growth * batch[f"{self.name}.rises"][:, :, None]).sum(3) / growth.sum(3)
        shift = shift + (gates * batch[f"{self.name}.nudges"]).sum(2, keepdim=True)
        shaped = weights[..., self.shaped] / total[..., None]
        shapes = shaped @ batch[f"{self.name}.shapes"].float()
        mixed = ((shapes + shift[..., None]) * torch.from_numpy(BLEND)).sum(2)
        return mixed + (_positive(ramps) * batch["noise"][:, None, None]) @ torch.from_numpy(RAMPS)


class Mixer(nn.Module):
    def __init__(self, like: Examples) -> None:
        super().__init__()
        sample = like["summary"].float()
        self.register_buffer("mean", sample.mean(0))
        self.register_buffer("deviation", sample.std(0) + 0.1)
        self.trunk = nn.ModuleList([nn.Linear(len(self.mean), TRUNK), nn.Linear(TRUNK, TRUNK)])
        self.heads = nn.ModuleDict({name: Head(name, like) for name in WIDTHS})

    def forward(self, batch: Examples) -> dict[str, Tensor]:
        state = (batch["summary"].float() - self.mean) / self.deviation
        for layer in self.trunk:
            state = nn.functional.dropout(layer(state).relu(), DROPOUT, self.training)
        return {name: head(state, batch) for name, head in self.heads.items()}

    @torch.no_grad()
    def export(self) -> Weights:
        """The weights as `capcast.forecasting.default.network` reads them."""
        weights = self._by_name()
        scaled = self.trunk[0].weight / self.deviation
        weights["trunk.0.weight"] = scaled.T
        weights["trunk.0.bias"] = self.trunk[0].bias - scaled @ self.mean
        return {name: np.ascontiguousarray(part.detach().numpy()) for name, part in weights.items()}

    @torch.no_grad()
    def load(self, weights: Weights) -> None:
        """The inverse of `export`."""
        for name, part in self._by_name().items():
            part.copy_(torch.from_numpy(weights[name]))
        self.trunk[0].bias += (self.trunk[0].weight * self.mean).sum(1)
        self.trunk[0].weight *= self.deviation

    def _by_name(self) -> dict[str, Tensor]:
        first, second = self.trunk
        weights = {
            "trunk.0.weight": first.weight.T,
            "trunk.0.bias": first.bias,
            "trunk.1.weight": second.weight.T,
            "trunk.1.bias": second.bias,
        }
        for name, head in self.heads.items():
            weights[f"{name}.biases.weight"] = head.biases.weight.T
            weights[f"{name}.biases.bias"] = head.biases.bias
            weights |= {f"{name}.{i}": layer.weight for i, layer in enumerate(head.layers)}
        return weights


def _positive(logits: Tensor) -> Tensor:
    return nn.functional.hardtanh(logits, -MAX_LOGIT, MAX_LOGIT).exp()
