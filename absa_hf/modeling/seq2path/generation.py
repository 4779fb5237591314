"""`generate` for Seq2Path: the tree search, or the stock beam search under the two processors."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList, T5ForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

from ...errors import AbsaError
from ..base import AbsaOutput
from .grammar import Path, PathGrammar
from .processors import ConstrainedPathLogitsProcessor, DiscriminativePruningLogitsProcessor
from .scoring import step_log_probs
from .search import ScoredPath, above_floor, tree_search
from .stacks import Fork, TreeDecoder

# Beam search pads its output with rows scored near -1e9 when a sentence has fewer paths than beams.
_PADDING_SCORE = -1e6


class PathGeneration:
    """One call of `generate`, on a batch that is already encoded."""

    def __init__(
        self, decoder: TreeDecoder, encoded: torch.Tensor, inputs: dict[str, torch.Tensor], threshold: float, floor: float
    ) -> None:
        self.decoder, self.model, self.threshold, self.floor = decoder, decoder.model, threshold, floor
        self.constraint = ConstrainedPathLogitsProcessor(self.model.config, inputs["input_ids"], inputs["word_index"])
        self.grammars: list[PathGrammar] = self.constraint.grammars
        self.stock_inputs = {
            "input_ids": inputs["input_ids"],
            "attention_mask": inputs["attention_mask"],
            "encoder_outputs": BaseModelOutput(last_hidden_state=encoded.to(self.model.dtype)),
        }

    def by_tree(self, processors: Sequence[LogitsProcessor], options: dict[str, Any]) -> AbsaOutput:
        # The stock method still runs, to check the options and turn them into processors.
        paths = self._stock_generate(processors, options | {"custom_generate": self._search, "use_cache": False})
        config = self.model.config
        sequences, scores = [], []
        for found in (found for sentence in paths for found in sentence):
            is_true = found.p_true > self.threshold
            verdict = config.true_id if is_true else config.false_id
            sequences.append(torch.tensor([config.decoder_start_token_id, *found.path, verdict, config.eos_token_id]))
            scores.append(found._replace(p_true=found.p_true if is_true else 1 - found.p_true).log_prob_if_true)
        padded = pad_sequence(sequences, True, config.pad_token_id) if sequences else torch.zeros(0, 0).long()
        return self._output(padded.to(self.model.device), torch.tensor(scores, device=self.model.device), paths)

    def by_beams(self, beams: int, processors: Sequence[LogitsProcessor], options: dict[str, Any]) -> AbsaOutput:
        pruning = DiscriminativePruningLogitsProcessor(self.model.config, self.threshold)
        ranking = {"num_return_sequences": beams, "length_penalty": 0.0} if beams > 1 else {}
        required = {"num_beams": beams, "return_dict_in_generate": True, "output_scores": True}
        output = self._stock_generate([self.constraint, *processors, pruning], ranking | options | required)
        if beams > 1:
            scores = output.sequences_scores
        else:
            scores = self.model.compute_transition_scores(output.sequences, output.scores).nan_to_num(neginf=0).sum(1)
        rows = len(output.sequences) // len(self.grammars)
        paths: dict[tuple[int, Path], None] = {}
        for row, (_, *sequence) in enumerate(output.sequences.tolist()):
            if scores[row] > _PADDING_SCORE and self.model.config.eos_token_id in sequence:
                paths[row // rows, tuple(sequence[: sequence.index(self.model.config.eos_token_id) - 1])] = None
        return self._output(output.sequences, scores, self._rescore(list(paths)))

    def _stock_generate(self, processors: Sequence[LogitsProcessor], options: dict[str, Any]) -> Any:
        if not options.keys() & {"max_length", "max_new_tokens", "generation_config"}:
            options = options | {"max_new_tokens": max(grammar.longest_path for grammar in self.grammars)}
        return T5ForConditionalGeneration.generate(
            self.model, **self.stock_inputs, logits_processor=LogitsProcessorList(processors), **options
        )

    def _search(
        self,
        model: T5ForConditionalGeneration,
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
            prefix = input_ids.new_tensor([[model.config.decoder_start_token_id, *fork.path]])
            scores = torch.full((1, model.config.vocab_size), -torch.inf, device=prefix.device)
            scores[0, fork.options] = scores.new_tensor(log_probs)
            return LogitsProcessorList(processors)(prefix, scores)[0, fork.options].tolist()

        paths = tree_search(self.decoder, self.grammars, self.floor, adjust if processors else None)
        return [self._ranked(sentence) for sentence in paths]

    def _rescore(self, paths: Sequence[tuple[int, Path]]) -> list[list[ScoredPath]]:
        """Beam search reports one number for a path and its verdict. One pass over the trees tells the two apart."""
        scored: list[list[ScoredPath]] = [[] for _ in self.grammars]
        if paths:
            true = self.model.config.true_id
            steps = [(i, (*path, true)[:length]) for i, path in paths for length in range(1, len(path) + 2)]
            log_probs = step_log_probs(self.decoder, self.grammars, steps).tolist()
            for (i, path), end in zip(paths, accumulate(len(path) + 1 for _, path in paths), strict=True):
                *own, verdict = log_probs[end - len(path) - 1 : end]
                scored[i].append(ScoredPath(sum(own), path, math.exp(verdict)))
        return [self._ranked(sentence) for sentence in scored]

    def _ranked(self, paths: Sequence[ScoredPath]) -> list[ScoredPath]:
        return sorted(above_floor(paths, self.floor), key=lambda path: -path.log_prob_if_true)

    def _output(self, sequences: torch.Tensor, scores: torch.Tensor, paths: list[list[ScoredPath]]) -> AbsaOutput:
        candidates = [
            [grammar.read(found.path, found.p_true) for found in sentence]
            for grammar, sentence in zip(self.grammars, paths, strict=True)
        ]
        return AbsaOutput(sequences, scores, candidates, self.threshold)
