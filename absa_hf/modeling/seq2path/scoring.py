"""The training loss, from the probabilities of given paths."""

from collections.abc import Sequence

import torch

from ...labels import Verdicts
from .grammar import Path, PathGrammar
from .stacks import Fork, TreeDecoder

Step = tuple[int, Path]
"""A sentence, and a path whose last piece is the step."""


def _step_log_probs(decoder: TreeDecoder, grammars: Sequence[PathGrammar], steps: Sequence[Step]) -> torch.Tensor:
    """The log-probability of each step as the model normalises it, from one pass over the trees."""
    nodes = dict.fromkeys((sentence, path[:-1]) for sentence, path in steps)
    forks = [Fork(sentence, path, grammars[sentence].options(path)) for sentence, path in nodes]
    row_of = {node: row for row, node in enumerate(nodes)}
    rows = [row_of[sentence, path[:-1]] for sentence, path in steps]
    columns = [forks[row].options.index(path[-1]) for row, (_, path) in zip(rows, steps, strict=True)]
    return decoder.log_probs(forks)[rows, columns]


def path_losses(decoder: TreeDecoder, grammars: Sequence[PathGrammar], labels: Sequence[Verdicts]) -> torch.Tensor:
    """Equation 9 for each sentence: the mean over paths of the masked sum over steps.

    The end token has a term only with flat tokens. Otherwise the grammar forces it, so its loss is zero.
    """
    weighted: list[tuple[Step, float]] = []
    for sentence, (grammar, verdicts) in enumerate(zip(grammars, labels, strict=True)):
        true, false = grammar.format.verdicts
        # A negative can spell the same path as a gold tuple, from another place in the sentence.
        paths = {grammar.write(one): verdict for one, verdict in sorted(verdicts.items(), key=lambda item: item[1])}
        end = [grammar.format.end] if decoder.model.config.flat_tokens else []
        wholes = {(*path, true if verdict else false, *end): verdict for path, verdict in paths.items()}
        if grammar.format.empty and not any(paths.values()):
            wholes[grammar.format.empty] = True
        for whole, verdict in wholes.items():
            first = 1 if verdict else len(whole) - len(end)  # The loss mask of equations 7 and 8.
            weighted += [((sentence, whole[:length]), 1 / len(wholes)) for length in range(first, len(whole) + 1)]
    # A batch without a path still owes the optimizer a loss that depends on the weights.
    steps, weights = zip(*weighted or [((0, (grammars[0].options(())[0],)), 0.0)], strict=True)
    log_probs = _step_log_probs(decoder, grammars, steps)
    sentences = torch.tensor([sentence for sentence, _ in steps], device=log_probs.device)
    return log_probs.new_zeros(len(labels)).index_add(0, sentences, -log_probs * log_probs.new_tensor(weights))
