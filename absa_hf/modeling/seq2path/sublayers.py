"""The pieces of a T5 block, on packed rows.

Linear layers see one row per piece or tree node, and no padding. Only attention sees a padded batch. The residual
stream is in float32 whatever the weights' format, because T5's activations are large.
"""

from collections.abc import Iterable

import torch
from torch.nn import functional
from transformers import T5ForConditionalGeneration

from ..dropout import dropout
from ..projections import Layer, projector_for


class Packing:
    """Moves between packed rows (rows, width) and a padded batch (sentences, heads, length, head size)."""

    def __init__(self, mask: torch.Tensor, heads: int = 1) -> None:
        self.shape, self.heads = mask.shape, heads
        self.index = mask.flatten().nonzero()[:, 0]

    def pad(self, rows: torch.Tensor) -> torch.Tensor:
        padded = rows.new_zeros(self.shape.numel(), rows.shape[1]).index_copy_(0, self.index, rows)
        return padded.view(*self.shape, self.heads, -1).transpose(1, 2).contiguous()

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        return padded.transpose(1, 2).reshape(self.shape.numel(), -1).index_select(0, self.index)


class Sublayers:
    def __init__(self, model: T5ForConditionalGeneration) -> None:
        self.model, self.project = model, projector_for(model)
        self.dropout_rate = model.config.dropout_rate if model.training else 0.0
        # The exact GELU is five times as fast as its tanh form, and differs by less than bfloat16 rounds.
        self.swaps_gelu = self.project.dtype == torch.bfloat16 and model.config.dense_act_fn == "gelu_pytorch_tanh"

    def norm(self, layer_norm: Layer, hidden: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(hidden, hidden.shape[-1:], layer_norm.weight.float(), layer_norm.variance_epsilon)

    def drop(self, hidden: torch.Tensor) -> torch.Tensor:
        return dropout(hidden, self.dropout_rate)

    def attend(
        self, queries: torch.Tensor, memory: Iterable[torch.Tensor], bias: torch.Tensor, packing: Packing
    ) -> torch.Tensor:
        """Packed queries attend to their sentences' padded keys and values. Fused kernels are slower at this size."""
        keys, values = memory
        weights = (packing.pad(queries) @ keys.mT + bias).softmax(-1)
        return packing.pack(self.drop(weights.to(values.dtype)) @ values)

    def attend_to_rows(
        self, queries: torch.Tensor, memory: Iterable[torch.Tensor], chosen: torch.Tensor, bias: torch.Tensor
    ) -> torch.Tensor:
        """Each query attends to its own few rows of packed keys and float32 values. `bias` is (queries, few, heads)."""
        (keys, values), (_, depth, heads) = memory, bias.shape
        keys = keys.index_select(0, chosen.flatten()).view(*bias.shape, -1)
        scores = keys.mul_(queries.unflatten(1, (1, heads, -1))).sum(-1) + bias
        # One bag for each query and head, which sums its values without copying them first.
        bags = (chosen[:, None] * heads + torch.arange(heads, device=chosen.device)[:, None]).view(-1, depth)
        weights = self.drop(scores.mT.softmax(-1)).view(-1, depth)
        mixed = functional.embedding_bag(bags, values.view(-1, keys.shape[-1]), mode="sum", per_sample_weights=weights)
        return mixed.view(queries.shape)

    def add(self, hidden: torch.Tensor, layer: Layer, rows: torch.Tensor, has_outliers: bool = False) -> torch.Tensor:
        """The residual stream with a sublayer's last projection added."""
        return hidden + self.drop(self.project(rows, layer, has_outliers=has_outliers)[0])

    def feed_forward(self, layer: Layer, hidden: torch.Tensor) -> torch.Tensor:
        dense, normed = layer.DenseReluDense, self.norm(layer.layer_norm, hidden)
        activation = functional.gelu if self.swaps_gelu else dense.act
        if hasattr(dense, "wi"):
            inner = activation(self.project(normed, dense.wi)[0])
        else:
            gate, linear = self.project(normed, dense.wi_0, dense.wi_1)
            inner = activation(gate.contiguous()) * linear
        return self.add(hidden, dense.wo, self.drop(inner), has_outliers=True)


def padding_bias(attention_mask: torch.Tensor) -> torch.Tensor:
    return torch.where(attention_mask.bool(), 0.0, -torch.inf)[:, None, None]
