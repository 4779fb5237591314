"""The model's side of the stock beam search."""

from collections.abc import Sequence
from math import exp

import torch

from .grammar import Path, PathGrammar
from .search import ScoredPath
from .stacks import Fork, Node, TreeDecoder


class BeamTrees:
    """Decodes each sentence's beams as one tree, so that they share its states and their own common prefixes."""

    def __init__(self, decoder: TreeDecoder, grammars: Sequence[PathGrammar]) -> None:
        self.decoder, self.grammars, self.config = decoder, grammars, decoder.model.config
        self.answers: dict[Node, dict[int, float]] = {}

    def logits(self, sequences: torch.Tensor) -> torch.Tensor:
        """(rows, 1, vocabulary), for the piece after each row. All equal in a row that the search has given up."""
        beams = len(sequences) // len(self.grammars)
        nodes = [(row // beams, tuple(path)) for row, (_, *path) in enumerate(sequences.tolist())]
        forks = [Fork(i, path, self._options(i, path)) for i, path in dict.fromkeys(nodes)]
        if forks := [fork for fork in forks if fork.options]:
            for (i, path, options), log_probs in zip(forks, self.decoder.log_probs(forks).tolist(), strict=True):
                self.answers[i, path] = dict(zip(options, log_probs, strict=False))

        logits = torch.full((len(nodes), self.config.vocab_size), -torch.inf, device=sequences.device)
        for row, node in zip(logits, nodes, strict=True):
            if answer := self.answers.get(node):
                # Flat tokens leave a share to the rest of the vocabulary, for which the padding stands.
                row[self.config.pad_token_id] = torch.tensor(max(1 - sum(map(exp, answer.values())), 0.0)).log()
                row[list(answer)] = row.new_tensor(list(answer.values()))
            else:
                row.zero_()
        return logits[:, None]

    def scored(self, sentence: int, path: Path) -> ScoredPath:
        """The model's own probabilities for a path that the search has taken to its verdict, or for the empty path."""
        path_format = self.grammars[sentence].format
        log_prob = sum(self.answers[sentence, path[:at]][piece] for at, piece in enumerate(path or path_format.empty))
        if not path:
            return ScoredPath(log_prob, path, 0.0)
        true, false = (self.answers[sentence, path][verdict] for verdict in path_format.verdicts)
        return ScoredPath(log_prob, path, torch.tensor(true - false).sigmoid().item())

    def _options(self, sentence: int, path: Path) -> list[int]:
        is_in_tree = not path or path[-1] in self.answers.get((sentence, path[:-1]), ())
        return self.grammars[sentence].options(path) if is_in_tree else []
