"""`generate` for Seq2Path: the tree search, or the stock beam search under the two processors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList
from transformers.modeling_outputs import BaseModelOutput

from ...errors import AbsaError
from ..base import AbsaModel, AbsaOutput, Batch
from .beams import BeamTrees
from .grammar import PathGrammar
from .processors import ConstrainedPathLogitsProcessor, DiscriminativePruningLogitsProcessor
from .search import Floor, ScoredPath, tree_search
from .stacks import Fork, TreeDecoder


class PathGeneration:
    """One call of `generate`, on a batch that is already encoded."""

    def __init__(self, decoder: TreeDecoder, batch: Batch, threshold: float, floor: Floor) -> None:
        self.decoder, self.batch, self.threshold, self.floor = decoder, batch, threshold, floor
        self.model: AbsaModel = decoder.model
        self.config = self.model.config
        self.encoding = BaseModelOutput(last_hidden_state=decoder.encoded.to(self.model.dtype))
        self.constraint = ConstrainedPathLogitsProcessor(self.config, batch.input_ids, batch.word_index)
        self.grammars = self.constraint.grammars
        self.longest = max(grammar.longest_path for grammar in self.grammars)

    def by_tree(self, processors: Sequence[LogitsProcessor], options: dict[str, Any]) -> AbsaOutput:
        # The stock method still runs, to check the options and turn them into processors.
        options = options | {"custom_generate": self._search, "use_cache": False}
        paths = self.model.stock_generate(
            self.batch, self.encoding, LogitsProcessorList(processors), self.longest, options
        )
        config, sequences, scores = self.config, [], []
        for found in (found for sentence in paths for found in sentence):
            is_true = config.score(found.p_true) > self.threshold
            verdict = config.true_id if is_true else config.false_id
            sequences.append(torch.tensor([config.decoder_start_token_id, *found.path, verdict, config.eos_token_id]))
            scores.append(found.log_prob_with(is_true))
        padded = pad_sequence(sequences, True, config.pad_token_id) if sequences else torch.zeros(0, 0).long()
        return self._output(padded.to(self.model.device), torch.tensor(scores, device=self.model.device), paths)

    def by_beams(self, beams: int, processors: Sequence[LogitsProcessor], options: dict[str, Any]) -> AbsaOutput:
        pruning = DiscriminativePruningLogitsProcessor(self.config, self.threshold)
        processors = LogitsProcessorList([self.constraint, *processors, pruning])
        trees = BeamTrees(self.decoder, self.grammars)
        options = options | {"beam_trees": trees, "use_cache": False}
        sequences, steps = self.model.stock_search(self.batch, self.encoding, processors, beams, self.longest, options)
        scores, rows, end = steps.sum(1), len(sequences) // len(self.grammars), self.config.eos_token_id
        found = {
            (row // rows, tuple(sequence[1 : sequence.index(end) + 1] if end in sequence else sequence[1:])): None
            for row, sequence in enumerate(sequences.tolist())
            if scores[row].isfinite()
        }
        whole = [(i, path[:-2]) for i, path in found if self.grammars[i].is_whole(path)]
        self.model.dropped_paths += len(found) - len(whole)
        paths: list[list[ScoredPath]] = [[] for _ in self.grammars]
        for i, path in dict.fromkeys(whole):
            paths[i].append(trees.scored(i, path))
        return self._output(sequences, scores, list(map(self._ranked, self.grammars, paths)))

    def _search(
        self,
        model: AbsaModel,
        input_ids: torch.Tensor,
        logits_processor: LogitsProcessorList,
        generation_config: GenerationConfig,
        **kwargs: Any,
    ) -> list[list[ScoredPath]]:
        if generation_config.do_sample:
            raise AbsaError("The tree search does not sample. Pass num_beams= to use the stock search.")
        # The search has the grammar built in.
        processors = [one for one in logits_processor if not isinstance(one, ConstrainedPathLogitsProcessor)]

        def adjust(fork: Fork, log_probs: list[float]) -> list[float]:
            # A processor tells sentences apart by their row, so it gets a row for each.
            rows = len(self.grammars)
            prefix = input_ids.new_tensor([self.config.decoder_start_token_id, *fork.path]).repeat(rows, 1)
            scores = torch.full((rows, self.config.vocab_size), -torch.inf, device=prefix.device)
            scores[:, fork.options] = scores.new_tensor(log_probs)
            return LogitsProcessorList(processors)(prefix, scores)[fork.sentence, fork.options].tolist()

        paths = tree_search(self.decoder, self.grammars, self.floor, adjust if processors else None)
        return list(map(self._ranked, self.grammars, paths))

    def _ranked(self, grammar: PathGrammar, paths: Sequence[ScoredPath]) -> list[ScoredPath]:
        """The paths above the floor, the most probable as a true tuple first."""
        best = max((path.log_prob for path in paths), default=0.0)
        above = (path for path in paths if path.path and self.floor.admits(path, grammar, best))
        return sorted(above, key=lambda path: -path.log_prob_with(True))

    def _output(self, sequences: torch.Tensor, scores: torch.Tensor, paths: list[list[ScoredPath]]) -> AbsaOutput:
        candidates = [
            [one for found in sentence for one in grammar.read(found.path, self.config.score(found.p_true))]
            for grammar, sentence in zip(self.grammars, paths, strict=True)
        ]
        return AbsaOutput(sequences, scores, candidates, self.threshold)
