"""The weights whose learning rate is not the common one."""

from collections.abc import Iterator

import torch
from peft.tuners.lora import LoraLayer
from torch import nn

from ..modeling.syntax import GraphAttention

# The root mean square of T5's query weights. Its other weights are 5 to 50 times as large, so a rate that the queries
# can bear would leave those almost unchanged.
_QUERY_SIZE = 0.04


def give_own_rates(optimizer: torch.optim.Optimizer, model: nn.Module, rate: float, graph_rate: float) -> None:
    """Move each such weight to a group of its own, which keeps the other settings of the group that it leaves."""
    rates = dict(_own_rates(model, rate, graph_rate))
    for group in list(optimizer.param_groups):
        leaving = [weight for weight in group["params"] if weight in rates]
        group["params"] = [weight for weight in group["params"] if weight not in rates]
        for weight in leaving:
            optimizer.add_param_group(group | {"params": [weight], "lr": rates[weight]})


def _own_rates(model: nn.Module, rate: float, graph_rate: float) -> Iterator[tuple[torch.Tensor, float]]:
    for module in model.modules():
        if isinstance(module, GraphAttention):
            yield from ((weight, graph_rate) for weight in module.parameters())
        elif isinstance(module, LoraLayer):
            size = module.weight.float().square().mean().sqrt().item()
            yield from ((weight, rate * size / _QUERY_SIZE) for weight in module.lora_B.parameters())
