"""The stock BART on packed weights, for inference."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from ..projections import FrozenProjector, projector_for


class PackedLinears(TorchFunctionMode):
    """A context in which a model's linear layers go through its frozen projector. The model is left as it is."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.project = project = projector_for(model)
        is_faster = isinstance(project, FrozenProjector) and (project.int8 or project.dtype == torch.bfloat16)
        linears = (layer for layer in model.modules() if is_faster and type(layer) is nn.Linear)
        self.layers = {id(layer.weight): layer for layer in linears}

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not nn.functional.linear or (layer := self.layers.get(id(args[1]))) is None:
            return function(*args, **kwargs or {})
        # A layer that narrows follows the activation, whose output has outliers.
        (output,) = self.project(args[0].flatten(0, -2), layer, has_outliers=layer.in_features > layer.out_features)
        if layer.bias is not None:
            output += layer.bias.to(output.dtype)
        return output.unflatten(0, args[0].shape[:-1])
