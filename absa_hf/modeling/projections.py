"""Two ways to apply a model's linear layers: as they are, for training, or merged and packed, for inference."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import nn
from torch.nn import functional
from torch.optim.optimizer import register_optimizer_step_post_hook

from ..hardware import fast_dtype, has_fast_int8, int8_weight_levels

Layer = Any
"""A part of a stock model. Its attributes are made at run time, out of a type checker's sight."""

Product = Callable[[torch.Tensor], torch.Tensor]

# In a narrower layer, rounding the input costs more than the int8 product saves.
_NARROWEST_INT8 = 256
# Short of 127, since a row's peak may be rounded down to bfloat16.
_INPUT_LEVELS = 126.5


class Projector:
    """Applies linear layers to the same rows, in `dtype`."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype

    def __call__(self, rows: torch.Tensor, *layers: Layer, has_outliers: bool = False) -> Sequence[torch.Tensor]:
        """`has_outliers` marks rows in which a few values dwarf the others, so that int8 would lose those."""
        rows = rows.to(self.dtype)
        return [self._apply(layer, rows) for layer in layers]

    def _apply(self, layer: Layer, rows: torch.Tensor) -> torch.Tensor:
        # peft's own forward would copy the rows to float32 and back, and scale the wide side of the update.
        output = functional.linear(rows, layer.weight.to(self.dtype))
        for down, up, scale in _adapters(layer):
            output = output.addmm_(rows @ down.to(self.dtype).T, up.to(self.dtype).T, alpha=scale)
        return output


class FrozenProjector(Projector):
    """Does it in one product, with a copy of the weights into which any adapter is merged."""

    def __init__(self, dtype: torch.dtype, int8: bool, versions: dict[int, int]) -> None:
        super().__init__(dtype)
        self.int8, self.versions = int8, versions
        self._products: dict[tuple[Layer, ...], Product] = {}

    def __call__(self, rows: torch.Tensor, *layers: Layer, has_outliers: bool = False) -> Sequence[torch.Tensor]:
        if layers not in self._products:
            self._products[layers] = self._product(_merged_weight(layers), has_outliers)
        return self._products[layers](rows).chunk(len(layers), -1)

    def _product(self, weight: torch.Tensor, has_outliers: bool) -> Product:
        dtype = self.dtype
        if self.int8 and not has_outliers and weight.shape[1] >= _NARROWEST_INT8:
            return _int8_product(weight, dtype)
        weight = weight.to(dtype)
        if self.int8 or (weight.is_cpu and dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()):
            packed = torch.ops.mkldnn._reorder_linear_weight(weight)  # oneDNN would otherwise do this for each product.
            return lambda rows: torch.ops.mkldnn._linear_pointwise(rows.to(dtype), packed, None, "none", [], "")
        return lambda rows: functional.linear(rows.to(dtype), weight)


# Kept beside the models, not in them, so that copying or saving a model never meets a packed weight.
_frozen: WeakKeyDictionary[nn.Module, FrozenProjector] = WeakKeyDictionary()


def projector_for(model: Layer) -> Projector:
    """The projector for the model's present weights, mode and number format."""
    parameters = list(model.parameters())
    device, dtype = parameters[0].device, parameters[0].dtype
    if torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type) == torch.bfloat16:
        dtype = torch.bfloat16
    if model.training or torch.is_grad_enabled():
        _frozen.pop(model, None)
        return Projector(dtype)
    int8 = not model.has_fixed_dtype and dtype == fast_dtype(device) and has_fast_int8(device)
    versions = {weight.data_ptr(): 0 if weight.is_inference() else weight._version for weight in parameters}
    kept = _frozen.get(model)
    if kept is None or (kept.dtype, kept.int8, kept.versions) != (dtype, int8, versions):
        _watch_optimizers()
        _frozen[model] = FrozenProjector(dtype, int8, versions)
    return _frozen[model]


@cache
def _watch_optimizers() -> None:
    """A fused optimizer changes weights without raising their version."""

    def forget_changed(optimizer: torch.optim.Optimizer, *_: Any) -> None:
        for model, projector in list(_frozen.items()):
            if any(one.data_ptr() in projector.versions for group in optimizer.param_groups for one in group["params"]):
                del _frozen[model]

    register_optimizer_step_post_hook(forget_changed)


def _adapters(layer: Layer) -> list[tuple[torch.Tensor, torch.Tensor, float]]:
    """The two factors and the scale of each LoRA update that is not yet part of the layer's weight."""
    if not hasattr(layer, "lora_A") or layer.merged or layer.disable_adapters:
        return []
    return [
        (layer.lora_A[name].weight, layer.lora_B[name].weight, layer.scaling[name]) for name in layer.active_adapters
    ]


def _merged_weight(layers: Sequence[Layer]) -> torch.Tensor:
    """A float32 copy of the layers' weights, which have one shape, one below the other."""
    first = layers[0].weight
    merged = first.new_empty(len(layers), *first.shape, dtype=torch.float32)
    for weight, layer in zip(merged, layers, strict=True):
        weight.copy_(layer.weight)
        for down, up, scale in _adapters(layer):
            weight.addmm_(up.float(), down.float(), alpha=scale)
    return merged.flatten(0, 1)


def _int8_product(weight: torch.Tensor, dtype: torch.dtype) -> Product:
    """Each row of the weight and of the input has a scale of its own. With one for all rows, Flan-T5 falls apart."""
    peaks, levels = _peaks(weight), int8_weight_levels(weight.device)
    packed = torch.ops.onednn.qlinear_prepack(weight.mul_(levels / peaks).round_().to(torch.int8), None)
    scales, zeros = peaks[:, 0] / levels, torch.zeros(len(weight), dtype=torch.long)
    linear = torch.ops.onednn.qlinear_pointwise.default
    # The fast kernels take unsigned input, so zero is 128. The half makes the cast round to nearest.
    middle = torch.tensor(128.5)

    def product(rows: torch.Tensor) -> torch.Tensor:
        peaks = _peaks(rows).to(dtype)
        shares = rows.float() / peaks.float()
        # Each new number of rows makes oneDNN compile a kernel, so that number is rounded up.
        count, width = rows.shape
        whole = torch.empty(count + -count % (8 if count > 32 else 1), width, dtype=torch.uint8)
        whole[:count] = torch.add(middle, shares, alpha=_INPUT_LEVELS, out=shares)
        output = linear(whole, 1 / _INPUT_LEVELS, 128, packed, scales, zeros, None, 1.0, 0, dtype, "none", [], "")
        return output[:count].mul_(peaks)

    return product


def _peaks(rows: torch.Tensor) -> torch.Tensor:
    return rows.amax(-1, keepdim=True).maximum(rows.amin(-1, keepdim=True).neg_()).clamp_(min=1e-20)
