"""The shipped networks' layers again, in PyTorch, so that they have gradients."""

import numpy as np
import torch
from torch import Tensor, nn

from capcast.forecasting.default.network import MAX_LOGIT

type Batch = dict[str, Tensor]


class Head(nn.Module):
    def __init__(self, trunk: int, inputs: int, width: int, start: Tensor) -> None:
        """It begins by giving about `start` for every column."""
        super().__init__()
        self.sizes = [width, width, len(start)]
        shapes = zip([inputs, width, width], self.sizes, strict=True)
        self.layers = nn.ModuleList(nn.Linear(*shape, bias=False) for shape in shapes)
        self.biases = nn.Linear(trunk, sum(self.sizes))
        with torch.no_grad():
            self.layers[2].weight *= 0.1
            self.biases.weight[2 * width :] *= 0.1
            self.biases.bias[2 * width :] = start

    def forward(self, state: Tensor, features: Tensor) -> Tensor:
        """[example, column, output]"""
        first, second, last = self.biases(state)[:, None].split(self.sizes, dim=2)
        hidden = (self.layers[0](features.float()) + first).relu_()
        hidden = (self.layers[1](hidden) + second).relu_()
        return nn.functional.hardtanh(self.layers[2](hidden) + last, -MAX_LOGIT, MAX_LOGIT)


class Trainee(nn.Module):
    def __init__(self, summaries: Tensor, width: int, heads: dict[str, Head]) -> None:
        super().__init__()
        self.register_buffer("mean", summaries.float().mean(0))
        self.register_buffer("deviation", summaries.float().std(0) + 0.1)
        self.trunk = nn.ModuleList([nn.Linear(len(self.mean), width), nn.Linear(width, width)])
        self.heads = nn.ModuleDict(heads)

    def state(self, summaries: Tensor) -> Tensor:
        state = (summaries.float() - self.mean) / self.deviation
        for layer in self.trunk:
            state = layer(state).relu()
        return state

    @torch.no_grad()
    def export(self) -> dict[str, np.ndarray]:
        """The weights as `Network` reads them."""
        first, second = self.trunk
        scaled = first.weight / self.deviation
        weights = {
            "trunk.0.weight": scaled.T,
            "trunk.0.bias": first.bias - scaled @ self.mean,
            "trunk.1.weight": second.weight.T,
            "trunk.1.bias": second.bias,
        }
        for name, head in self.heads.items():
            weights[f"{name}.biases.weight"] = head.biases.weight.T
            weights[f"{name}.biases.bias"] = head.biases.bias
            weights |= {f"{name}.{i}": layer.weight for i, layer in enumerate(head.layers)}
        return {name: np.ascontiguousarray(part.detach().numpy()) for name, part in weights.items()}
