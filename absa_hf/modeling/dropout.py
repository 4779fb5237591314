"""Dropout that takes four decisions from each random number. On a CPU, drawing them is most of its cost."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def dropout(hidden: torch.Tensor, rate: float) -> torch.Tensor:
    if not rate:
        return hidden
    draws = torch.empty(-(-hidden.numel() // 4), dtype=torch.int64, device=hidden.device).random_(-(2**63), None)
    # Clamping to two neighbouring values is much faster than a comparison and a cast from bool.
    last_dropped = max(round(rate * 2**16), 1) - 2**15 - 1
    kept = draws.view(torch.int16)[: hidden.numel()].view(hidden.shape).clamp_(last_dropped, last_dropped + 1)
    return hidden * kept.sub_(last_dropped).to(hidden.dtype).div_(1 - rate)


class FastDropout(TorchFunctionMode):
    """A context in which a stock model drops in this way."""

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is functional.dropout and kwargs["training"]:
            return dropout(args[0], kwargs["p"])
        return function(*args, **kwargs or {})
