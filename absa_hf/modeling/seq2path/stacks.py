"""T5's encoder and decoder on packed rows, with the decoder reading a tree of prefixes.

Linear layers see one row per piece or tree node, and no padding. Only attention sees a padded batch. The residual
stream and attention are in float32 whatever the weights' format, because T5's activations are large.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional
from transformers import T5ForConditionalGeneration

from ...hardware import computing_in
from .grammar import Path
from .projections import Projector, projector_for

# The key-value cache grows by this many nodes at a time.
_CACHE_STEP = 32


class Fork(NamedTuple):
    """A node of a sentence's tree, and the pieces that may follow it."""

    sentence: int
    path: Path
    options: Sequence[int]


class Packing:
    """Moves between packed rows (rows, ...) and a padded batch (sentences, length, ...)."""

    def __init__(self, mask: torch.Tensor) -> None:
        self.shape = mask.shape
        self.index = mask.flatten().nonzero()[:, 0]

    def pad(self, rows: torch.Tensor) -> torch.Tensor:
        padded = rows.new_zeros(self.shape.numel(), *rows.shape[1:])
        return padded.index_copy_(0, self.index, rows).unflatten(0, self.shape)

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        return padded.flatten(0, 1).index_select(0, self.index)


class Sublayers:
    """The pieces of a T5 block, on packed rows."""

    def __init__(self, model: T5ForConditionalGeneration) -> None:
        self.model = model
        self.project: Projector = projector_for(model)

    def norm(self, layer_norm: nn.Module, hidden: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(hidden, hidden.shape[-1:], layer_norm.weight.float(), layer_norm.variance_epsilon)

    def drop(self, hidden: torch.Tensor) -> torch.Tensor:
        """Dropout that takes four decisions from each random number. On a CPU, drawing them is most of its cost."""
        rate = self.model.config.dropout_rate
        if not self.model.training or not rate:
            return hidden
        draws = torch.empty(-(-hidden.numel() // 4), dtype=torch.int64, device=hidden.device).random_(-(2**63), None)
        kept = draws.view(torch.int16)[: hidden.numel()].view(hidden.shape) >= round((rate - 0.5) * 2**16)
        return hidden * kept.to(hidden.dtype).div_(1 - rate)

    def heads(self, hidden: torch.Tensor, *projections: nn.Module) -> torch.Tensor:
        """(rows, projections, heads, head size)"""
        return self.project(hidden, *projections).float().unflatten(-1, (len(projections), -1, self.model.config.d_kv))

    def attend(
        self, attention: nn.Module, queries: torch.Tensor, memory: torch.Tensor, bias: torch.Tensor, packing: Packing
    ) -> torch.Tensor:
        """Packed queries attend to padded keys and values, given as (sentences, length, 2, heads, head size)."""
        keys, values = memory.permute(2, 0, 3, 1, 4)
        queries = packing.pad(queries).transpose(1, 2)
        if self.model.training:
            mixed = self.drop((queries @ keys.mT + bias).softmax(-1)) @ values
        else:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, bias, scale=1.0)
        return self.project(packing.pack(mixed.transpose(1, 2)).flatten(1), attention.o)

    def feed_forward(self, layer: nn.Module, hidden: torch.Tensor) -> torch.Tensor:
        dense, normed = layer.DenseReluDense, self.norm(layer.layer_norm, hidden)
        if self.model.config.is_gated_act:
            normed = normed.to(self.project.dtype)
            inner = dense.act(self.project(normed, dense.wi_0)) * self.project(normed, dense.wi_1)
        else:
            inner = dense.act(self.project(normed, dense.wi))
        return hidden + self.drop(self.project(self.drop(inner), dense.wo))


def encode(sublayers: Sublayers, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
    """The encoder's states, as (sentences, length, width)."""
    encoder, packing, length = sublayers.model.encoder, Packing(attention_mask), input_ids.shape[1]
    with computing_in(torch.float32, input_ids.device):
        position_bias = encoder.block[0].layer[0].SelfAttention.compute_bias(length, length)
        bias = position_bias.float() + _padding_bias(attention_mask)
        hidden = sublayers.drop(encoder.embed_tokens(packing.pack(input_ids)).float())
        for block in encoder.block:
            own, feed_forward = block.layer
            attention = own.SelfAttention
            heads = sublayers.heads(sublayers.norm(own.layer_norm, hidden), attention.q, attention.k, attention.v)
            attended = sublayers.attend(attention, heads[:, 0], packing.pad(heads[:, 1:]), bias, packing)
            hidden = sublayers.feed_forward(feed_forward, hidden + sublayers.drop(attended))
        return packing.pad(sublayers.drop(sublayers.norm(encoder.final_layer_norm, hidden)))


class TreeDecoder:
    """Decodes one growing tree per sentence. Each node is computed once, and attends to its ancestors alone."""

    def __init__(self, sublayers: Sublayers, encoded: torch.Tensor, attention_mask: torch.Tensor) -> None:
        self.sublayers, self.model, self.device = sublayers, sublayers.model, encoded.device
        packing = Packing(attention_mask)
        rows = packing.pack(encoded).to(sublayers.project.dtype)
        attentions = [block.layer[1].EncDecAttention for block in self.model.decoder.block]
        with computing_in(torch.float32, self.device):
            self.source = [packing.pad(sublayers.heads(rows, attention.k, attention.v)) for attention in attentions]
        self.source_bias = _padding_bias(attention_mask)
        self.cache = [memory.new_zeros(len(memory), 0, *memory.shape[2:]) for memory in self.source]
        # For each sentence and node, the cache slots of the node and its ancestors, from itself to the root.
        self.lineages: list[dict[Path, list[int]]] = [{} for _ in encoded]

    def log_probs(self, forks: Sequence[Fork]) -> torch.Tensor:
        """For forks not asked about before, the softmax over each one's options, as (forks, most options)."""
        nodes = self._add_nodes(forks)
        row_of = {node: row for row, node in enumerate(nodes)}
        with computing_in(torch.float32, self.device):
            hidden = self._decode(nodes)[[row_of[fork.sentence, fork.path] for fork in forks]]
            if self.model.config.scale_decoder_outputs:
                hidden = hidden * self.model.config.d_model**-0.5
            options = self._padded([fork.options for fork in forks])
            pieces, columns = options.clamp(min=0).unique(return_inverse=True)
            logits = hidden @ self.model.lm_head.weight[pieces].float().T
            return logits.gather(1, columns).masked_fill(options < 0, -torch.inf).log_softmax(-1)

    def _add_nodes(self, forks: Sequence[Fork]) -> list[tuple[int, Path]]:
        """Give a slot to each fork and each of its new ancestors, and list them sentence by sentence."""
        nodes = []
        for sentence, path, _ in sorted(forks, key=lambda fork: fork.sentence):
            lineages = self.lineages[sentence]
            for prefix in (path[:length] for length in range(len(path) + 1)):
                if prefix not in lineages:
                    lineages[prefix] = [len(lineages), *lineages.get(prefix[:-1], [])]
                    nodes.append((sentence, prefix))
        return nodes

    def _decode(self, nodes: Sequence[tuple[int, Path]]) -> torch.Tensor:
        sublayers, decoder = self.sublayers, self.model.decoder
        start = self.model.config.decoder_start_token_id
        pieces = torch.tensor([path[-1] if path else start for _, path in nodes], device=self.device)
        sentences = torch.tensor([sentence for sentence, _ in nodes], device=self.device)
        lineages = self._padded([self.lineages[sentence][path] for sentence, path in nodes])
        counts = sentences.bincount(minlength=len(self.lineages))
        packing = Packing(torch.arange(int(counts.max()), device=self.device) < counts[:, None])
        size = int(lineages.max()) + 1
        bias = packing.pad(self._ancestor_bias(lineages, size)).permute(0, 3, 1, 2).contiguous()

        hidden = sublayers.drop(decoder.embed_tokens(pieces).float())
        for i, block in enumerate(decoder.block):
            own, cross, feed_forward = block.layer
            attention = own.SelfAttention
            heads = sublayers.heads(sublayers.norm(own.layer_norm, hidden), attention.q, attention.k, attention.v)
            if (lacking := size - self.cache[i].shape[1]) > 0:
                self.cache[i] = functional.pad(self.cache[i], (0, 0, 0, 0, 0, 0, 0, lacking + -size % _CACHE_STEP))
            self.cache[i][sentences, lineages[:, 0]] = heads[:, 1:]
            attended = sublayers.attend(attention, heads[:, 0], self.cache[i][:, :size], bias, packing)
            hidden = hidden + sublayers.drop(attended)

            attention = cross.EncDecAttention
            queries = sublayers.heads(sublayers.norm(cross.layer_norm, hidden), attention.q)[:, 0]
            attended = sublayers.attend(attention, queries, self.source[i], self.source_bias, packing)
            hidden = sublayers.feed_forward(feed_forward, hidden + sublayers.drop(attended))
        return sublayers.drop(sublayers.norm(decoder.final_layer_norm, hidden))

    def _ancestor_bias(self, lineages: torch.Tensor, size: int) -> torch.Tensor:
        """(nodes, slots, heads): T5's bias for the distance to each ancestor, and minus infinity elsewhere."""
        depth = lineages.shape[1]
        attention = self.model.decoder.block[0].layer[0].SelfAttention
        by_distance = attention.compute_bias(1, depth, past_seen_tokens=depth - 1)[0, :, 0].flip(-1).T.float()
        bias = by_distance.new_full((len(lineages), size + 1, by_distance.shape[1]), -torch.inf)
        bias[torch.arange(len(lineages), device=self.device)[:, None], lineages] = by_distance
        return bias[:, :size]  # The padding of `lineages`, -1, has landed in the extra slot.

    def _padded(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        width = max(map(len, rows))
        return torch.tensor([[*row, *[-1] * (width - len(row))] for row in rows], device=self.device)


def _padding_bias(attention_mask: torch.Tensor) -> torch.Tensor:
    return torch.where(attention_mask.bool(), 0.0, -torch.inf)[:, None, None]
