"""SynGen's syntactic channel and gate (equations 3 to 8), as a plug-in for any encoder."""

import torch
from torch import nn
from torch.nn import functional
from transformers import initialization

from ..errors import AbsaError
from ..schema import POS_TAGS

_LAYERS = 2
_LEAKY_SLOPE = 0.2
# Below the size of a pretrained encoder's states, so that the channel starts as a nudge.
_EMBEDDING_STD = 0.1


class GraphAttention(nn.Module):
    """One layer of equations 5 to 7."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width, width))
        # The halves of the vector a: for a word, and for its neighbour.
        self.attention = nn.Parameter(torch.empty(2, width))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        initialization.xavier_uniform_(self.weight)
        initialization.xavier_uniform_(self.attention)

    def forward(self, nodes: torch.Tensor, adjacent: torch.Tensor) -> torch.Tensor:
        """`nodes` is (sentences, words, width), and `adjacent` is (sentences, words, words)."""
        projected = nodes @ self.weight
        own, neighbour = (projected @ self.attention.T).unbind(-1)
        scores = functional.leaky_relu(own[:, :, None] + neighbour[:, None, :], _LEAKY_SLOPE)
        return scores.masked_fill(~adjacent, -torch.inf).softmax(-1) @ projected


class SyntacticChannel(nn.Module):
    """Adds to an encoder's states what a graph network reads in the sentence's dependency tree.

    Without the graph, the part-of-speech embeddings go straight to the gate. Without the gate, the channels are summed.
    """

    def __init__(self, width: int, graph: bool = True, gate: bool = True) -> None:
        super().__init__()
        self.pos_embeddings = nn.Parameter(torch.empty(len(POS_TAGS), width))
        self.graph = nn.ModuleList(GraphAttention(width) for _ in range(_LAYERS if graph else 0))
        self.gate_weight = nn.Parameter(torch.empty(width)) if gate else None
        self.gate_bias = nn.Parameter(torch.empty(1)) if gate else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        initialization.normal_(self.pos_embeddings, std=_EMBEDDING_STD)
        if self.gate_weight is not None:
            initialization.zeros_(self.gate_weight)
            initialization.zeros_(self.gate_bias)

    def forward(
        self,
        semantic: torch.Tensor,
        word_index: torch.Tensor,
        pos_ids: torch.Tensor | None,
        head_index: torch.Tensor | None,
    ) -> torch.Tensor:
        """`semantic` is (sentences, pieces, width). The others are the tokenizer's, (sentences, pieces)."""
        if pos_ids is None or head_index is None:
            raise AbsaError("The syntactic channel needs pos_ids and head_index: load the tokenizer with syntax=True.")
        # Node 0 stands for all pieces outside a word. No word is joined to it, and its state is never used.
        by_word = word_index.new_zeros(len(word_index), int(word_index.max()) + 1)
        nodes = functional.embedding(by_word.scatter(1, word_index, pos_ids), self.pos_embeddings)
        numbers = torch.arange(by_word.shape[1], device=by_word.device)
        to_head = (by_word.scatter(1, word_index, head_index)[:, :, None] == numbers) & (numbers > 0)
        adjacent = to_head | to_head.mT | (numbers[:, None] == numbers)
        for layer in self.graph:
            nodes = layer(nodes, adjacent)
        syntactic = nodes.take_along_dim(word_index[:, :, None], 1) * (word_index > 0)[:, :, None]
        if self.gate_weight is not None and self.gate_bias is not None:
            syntactic = syntactic * (semantic @ self.gate_weight + self.gate_bias).sigmoid()[:, :, None]
        return semantic + syntactic
