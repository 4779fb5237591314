"""T5's encoder and decoder on packed rows, with the decoder reading a tree of prefixes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from ...hardware import computing_in
from .grammar import Path
from .sublayers import Packing, Sublayers, padding_bias

# The encoder takes about this many pieces at a time, so that its work stays in the processor's cache.
_CPU_ENCODER_PIECES = 640
# Once only this share of the trees is still growing, dropping the others costs less than attending to them.
_DROP_BELOW = 0.65


Node = tuple[int, Path]
"""A sentence, and a path in its tree."""


class Fork(NamedTuple):
    """A node of a sentence's tree, and the pieces that may follow it."""

    sentence: int
    path: Path
    options: Sequence[int]


def encode(sublayers: Sublayers, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
    """The encoder's states, as (sentences, length, width)."""
    parts = -(-int(attention_mask.sum()) // _CPU_ENCODER_PIECES) if input_ids.is_cpu else 1
    with computing_in(torch.float32, input_ids.device):
        batches = zip(input_ids.chunk(parts), attention_mask.chunk(parts), strict=True)
        return torch.cat([_encode(sublayers, *batch) for batch in batches])


def _encode(sublayers: Sublayers, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
    encoder, length = sublayers.model.encoder, input_ids.shape[1]
    packing = Packing(attention_mask, encoder.config.num_heads)
    bias = encoder.block[0].layer[0].SelfAttention.compute_bias(length, length).float() + padding_bias(attention_mask)
    hidden = sublayers.drop(encoder.embed_tokens(input_ids[attention_mask.bool()]).float())
    for block in encoder.block:
        own, feed_forward = block.layer
        attention, normed = own.SelfAttention, sublayers.norm(own.layer_norm, hidden)
        queries, *memory = sublayers.project(normed, attention.q, attention.k, attention.v)
        hidden = sublayers.add(hidden, attention.o, sublayers.attend(queries, map(packing.pad, memory), bias, packing))
        hidden = sublayers.feed_forward(feed_forward, hidden)
    return Packing(attention_mask).pad(sublayers.drop(sublayers.norm(encoder.final_layer_norm, hidden)))[:, 0]


class TreeDecoder:
    """Decodes one growing tree per sentence. Each node is computed once, and attends to its ancestors alone."""

    def __init__(self, sublayers: Sublayers, encoded: torch.Tensor, attention_mask: torch.Tensor) -> None:
        self.sublayers, self.model, self.encoded, self.device = sublayers, sublayers.model, encoded, encoded.device
        packing, rows = Packing(attention_mask, self.model.config.num_heads), encoded[attention_mask.bool()]
        attentions = [block.layer[1].EncDecAttention for block in self.model.decoder.block]
        # For each layer, the padded keys and values of the sentences whose trees are growing.
        with computing_in(torch.float32, self.device):
            self.source = [[*map(packing.pad, sublayers.project(rows, one.k, one.v))] for one in attentions]
        self.source_bias = padding_bias(attention_mask)
        self.places = {sentence: sentence for sentence in range(len(encoded))}
        # For each layer, the packed keys and values of all nodes so far.
        self.cache: list[list[torch.Tensor]] = [[] for _ in attentions]
        # For each node, the rows in the cache of the node and its ancestors, from itself to the root.
        self.lineages: dict[Node, list[int]] = {}

    def log_probs(self, forks: Sequence[Fork]) -> torch.Tensor:
        """For forks not asked about before, the log-probability of each one's options, as (forks, most options).

        A tree without a fork in one call is finished, and must have none in later calls.
        """
        self._keep(sorted({fork.sentence for fork in forks}))
        nodes = self._add_nodes(forks)
        row_of = {node: row for row, node in enumerate(nodes)}
        with computing_in(torch.float32, self.device):
            hidden = self._decode(nodes)[[row_of[fork.sentence, fork.path] for fork in forks]]
            if self.model.config.scale_decoder_outputs:
                hidden = hidden * self.model.config.d_model**-0.5
            options = self._padded([fork.options for fork in forks])
            if self.model.config.flat_tokens:
                (logits,) = self.sublayers.project(hidden, self.model.lm_head, has_outliers=True)
                return logits.float().log_softmax(-1).gather(1, options.clamp(min=0))
            pieces, columns = options.clamp(min=0).unique(return_inverse=True)
            logits = hidden @ self.model.lm_head.weight[pieces].float().T
            return logits.gather(1, columns).masked_fill(options < 0, -torch.inf).log_softmax(-1)

    def _keep(self, sentences: Sequence[int]) -> None:
        if len(sentences) < _DROP_BELOW * len(self.places):
            kept = torch.tensor([self.places[sentence] for sentence in sentences], device=self.device)
            for memory in self.source:
                memory[:] = [tensor.index_select(0, kept) for tensor in memory]
            self.source_bias = self.source_bias[kept]
            self.places = {sentence: place for place, sentence in enumerate(sentences)}

    def _add_nodes(self, forks: Sequence[Fork]) -> list[Node]:
        """Give a row to each fork and each of its new ancestors, and list them sentence by sentence."""
        nodes = []
        for sentence, path, _ in sorted(forks, key=lambda fork: fork.sentence):
            for prefix in (path[:length] for length in range(len(path) + 1)):
                if (node := (sentence, prefix)) not in self.lineages:
                    self.lineages[node] = [len(self.lineages), *self.lineages.get((sentence, prefix[:-1]), [])]
                    nodes.append(node)
        return nodes

    def _decode(self, nodes: Sequence[Node]) -> torch.Tensor:
        sublayers, decoder, config = self.sublayers, self.model.decoder, self.model.config
        start = config.decoder_start_token_id
        pieces = torch.tensor([path[-1] if path else start for _, path in nodes], device=self.device)
        places = torch.tensor([self.places[sentence] for sentence, _ in nodes], device=self.device)
        counts = places.bincount(minlength=len(self.places))
        packing = Packing(torch.arange(int(counts.max()), device=self.device) < counts[:, None], config.num_heads)
        lineages = self._padded([self.lineages[node] for node in nodes])
        bias, ancestors = self._ancestor_bias(lineages), lineages.clamp(min=0)
        # With whole trees at hand, as in training, one product over all pairs of nodes beats gathering ancestors.
        tree_bias = _by_pairs(bias, lineages, packing) if len(nodes) == len(self.lineages) else None

        hidden = sublayers.drop(decoder.embed_tokens(pieces).float())
        for block, cache, source in zip(decoder.block, self.cache, self.source, strict=True):
            own, cross, feed_forward = block.layer
            attention, normed = own.SelfAttention, sublayers.norm(own.layer_norm, hidden)
            queries, keys, values = sublayers.project(normed, attention.q, attention.k, attention.v)
            if not torch.is_grad_enabled():  # Only a search comes back for more nodes.
                cache[:] = map(self._appended, cache, (keys, values)) if cache else (keys, values.float().contiguous())
            if tree_bias is None:
                mixed = sublayers.attend_to_rows(queries, cache, ancestors, bias)
            else:
                mixed = sublayers.attend(queries, map(packing.pad, (keys, values)), tree_bias, packing)
            hidden = sublayers.add(hidden, attention.o, mixed)

            attention = cross.EncDecAttention
            (queries,) = sublayers.project(sublayers.norm(cross.layer_norm, hidden), attention.q)
            hidden = sublayers.add(hidden, attention.o, sublayers.attend(queries, source, self.source_bias, packing))
            hidden = sublayers.feed_forward(feed_forward, hidden)
        return sublayers.drop(sublayers.norm(decoder.final_layer_norm, hidden))

    def _appended(self, cache: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """The cache with the newest nodes' rows. It grows in large steps, so that it is seldom copied."""
        end = len(self.lineages)
        if end > len(cache):
            full, cache = cache, cache.new_empty(3 * end, cache.shape[1])
            cache[: len(full)] = full
        cache[end - len(rows) : end] = rows
        return cache

    def _ancestor_bias(self, lineages: torch.Tensor) -> torch.Tensor:
        """(nodes, ancestors, heads): T5's bias for the distance to each ancestor, and minus infinity past the root."""
        depth = lineages.shape[1]
        attention = self.model.decoder.block[0].layer[0].SelfAttention
        by_distance = attention.compute_bias(1, depth, past_seen_tokens=depth - 1)[0, :, 0].flip(-1).T.float()
        return torch.where(lineages[:, :, None] < 0, -torch.inf, by_distance)

    def _padded(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        width = max(map(len, rows))
        return torch.tensor([[*row, *[-1] * (width - len(row))] for row in rows], device=self.device)


def _by_pairs(bias: torch.Tensor, lineages: torch.Tensor, packing: Packing) -> torch.Tensor:
    """The ancestors' bias as (sentences, heads, nodes, nodes), with minus infinity for all other nodes of a tree."""
    size = packing.shape[1]
    columns = torch.where(lineages < 0, size, packing.index[lineages] % size)
    pairs = bias.new_full((len(bias), size + 1, bias.shape[2]), -torch.inf)
    pairs = pairs.scatter(1, columns[:, :, None].expand_as(bias), bias)
    return packing.pad(pairs[:, :size].mT.flatten(1))
