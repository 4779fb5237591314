"""Two ways to apply a model's linear layers: as they are, for training, or merged and packed, for inference."""

from weakref import WeakKeyDictionary

import torch
from peft.tuners.lora import LoraLayer
from torch import nn


class Projector:
    """Applies linear layers to one input, in `dtype`, and joins their outputs."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype

    def __call__(self, rows: torch.Tensor, *layers: nn.Module) -> torch.Tensor:
        rows = rows.to(self.dtype)
        outputs = [self._apply(layer, rows) for layer in layers]
        return torch.cat(outputs, dim=-1) if len(outputs) > 1 else outputs[0]

    def _apply(self, layer: nn.Module, rows: torch.Tensor) -> torch.Tensor:
        # peft's own forward would copy the rows to float32 and back, and scale the wide side of the update.
        output = nn.functional.linear(rows, layer.weight.to(self.dtype))
        for down, up, scale in _adapters(layer):
            output = output.addmm_(rows @ down.to(self.dtype).T, (up * scale).to(self.dtype).T)
        return output


class FrozenProjector(Projector):
    """Does it in one product, with a copy of the weights into which any adapter is merged."""

    def __init__(self, dtype: torch.dtype, fingerprint: object) -> None:
        super().__init__(dtype)
        self.fingerprint = fingerprint
        self._weights: dict[tuple[nn.Module, ...], torch.Tensor] = {}

    def __call__(self, rows: torch.Tensor, *layers: nn.Module) -> torch.Tensor:
        if layers not in self._weights:
            weight = torch.cat([_merged_weight(layer) for layer in layers]).to(self.dtype)
            self._weights[layers] = _packed(weight)
        rows, weight = rows.to(self.dtype), self._weights[layers]
        if weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise(rows, weight, None, "none", [], "")
        return nn.functional.linear(rows, weight)


# Kept beside the models, not in them, so that copying or saving a model never meets a packed weight.
_frozen: WeakKeyDictionary[nn.Module, FrozenProjector] = WeakKeyDictionary()


def projector_for(model: nn.Module) -> Projector:
    """The projector for the model's present weights, mode and number format."""
    parameters = list(model.parameters())
    device, dtype = parameters[0].device.type, parameters[0].dtype
    if torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.bfloat16:
        dtype = torch.bfloat16
    if model.training or torch.is_grad_enabled():
        _frozen.pop(model, None)
        return Projector(dtype)
    fingerprint = (
        dtype,
        [(weight.data_ptr(), 0 if weight.is_inference() else weight._version) for weight in parameters],
    )
    if model not in _frozen or _frozen[model].fingerprint != fingerprint:
        _frozen[model] = FrozenProjector(dtype, fingerprint)
    return _frozen[model]


def _adapters(layer: nn.Module) -> list[tuple[torch.Tensor, torch.Tensor, float]]:
    """The two factors and the scale of each LoRA update that is not yet part of the layer's weight."""
    if not isinstance(layer, LoraLayer) or layer.merged or layer.disable_adapters:
        return []
    return [(layer.lora_A[name].weight, layer.lora_B[name].weight, layer.scaling[name]) for name in layer.active_adapters]


def _merged_weight(layer: nn.Module) -> torch.Tensor:
    weight = layer.weight
    for down, up, scale in _adapters(layer):
        weight = weight.float().addmm(up.float(), down.float(), alpha=scale)
    return weight


def _packed(weight: torch.Tensor) -> torch.Tensor:
    """The weight in oneDNN's own layout, which it would otherwise rebuild for each product."""
    if weight.is_cpu and weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return torch.ops.mkldnn._reorder_linear_weight(weight)
    return weight
