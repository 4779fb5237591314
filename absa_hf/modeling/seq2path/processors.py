"""Seq2Path's constrained decoding and pruning, for the stock searches of `generate`."""

import torch
from transformers import LogitsProcessor

from .configuration import Seq2PathConfig
from .grammar import PathFormat, PathGrammar


class ConstrainedPathLogitsProcessor(LogitsProcessor):
    """Allows only the pieces that continue a valid path, and normalises over them as training does.

    Takes the `input_ids` and `word_index` that the tokenizer made of the batch. With the config's `flat_tokens`, it
    allows the paper's flat set at every step, and each piece keeps its probability in the whole vocabulary.
    """

    def __init__(self, config: Seq2PathConfig, input_ids: torch.Tensor, word_index: torch.Tensor) -> None:
        self.grammars = PathGrammar.for_batch(config, input_ids, word_index)
        self.eos_token_id, self.is_flat = config.eos_token_id, config.flat_tokens

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        beams = len(input_ids) // len(self.grammars)
        constrained = torch.full_like(scores, -torch.inf)
        for row, (_, *path) in enumerate(input_ids.tolist()):
            # A row without options is one that the search has finished or given up.
            options = self.grammars[row // beams].options(tuple(path)) or [self.eos_token_id]
            rivals = scores[row] if self.is_flat else scores[row, options]
            constrained[row, options] = scores[row, options] - rivals.logsumexp(-1)
        return constrained.nan_to_num(nan=-torch.inf, neginf=-torch.inf)


class DiscriminativePruningLogitsProcessor(LogitsProcessor):
    """Leaves each path one verdict: `true` if its score exceeds the threshold, and otherwise `false`.

    The other verdict would only take up a beam. The one that stays keeps its probability.
    """

    def __init__(self, config: Seq2PathConfig, threshold: float | None = None) -> None:
        self.format, self.score = PathFormat(config), config.score
        self.threshold = config.threshold if threshold is None else threshold

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        true, false = self.format.verdicts
        pruned = scores.clone()
        for row, (_, *path) in enumerate(input_ids.tolist()):
            if self.format.awaits_verdict(tuple(path)):
                is_true = self.score((scores[row, true] - scores[row, false]).sigmoid().item()) > self.threshold
                pruned[row, false if is_true else true] = -torch.inf
        return pruned
