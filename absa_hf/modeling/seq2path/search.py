"""The tree search: every path whose probability is within a fixed ratio of its sentence's best."""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .grammar import Path, PathGrammar
from .stacks import Fork, TreeDecoder

# An untrained model finds all paths about equally likely, and a sentence has millions. So a tree may grow this many
# forks for each word, far more than a trained model needs, and then only finishes its few best leaves.
FORKS_PER_WORD = 48
MIN_FORKS = 1024
_LEAVES_TO_FINISH = 8

Adjust = Callable[[Fork, list[float]], list[float]]
"""Changes the log-probabilities of a fork's options."""


class ScoredPath(NamedTuple):
    log_prob: float
    """Of the path up to its verdict."""
    path: Path
    p_true: float

    @property
    def log_prob_if_true(self) -> float:
        return self.log_prob + math.log(max(self.p_true, 1e-30))


def tree_search(
    decoder: TreeDecoder, grammars: Sequence[PathGrammar], floor: float, adjust: Adjust | None = None
) -> list[list[ScoredPath]]:
    """Grow all the trees of a batch together, one pass of the decoder for each round of forks."""
    trees = [_Tree(sentence, grammar, floor, adjust) for sentence, grammar in enumerate(grammars)]
    while ripe := [leaf for tree in trees for leaf in tree.take_ripe()]:
        rows = decoder.log_probs([fork for _, fork in ripe]).tolist()
        for (log_prob, fork), row in zip(ripe, rows, strict=True):
            trees[fork.sentence].grow(log_prob, fork, row[: len(fork.options)])
    return [tree.finished for tree in trees]


def above_floor(paths: Sequence[ScoredPath], floor: float) -> list[ScoredPath]:
    best = max((path.log_prob for path in paths), default=0.0)
    return [path for path in paths if path.log_prob >= best - floor]


class _Tree:
    """A leaf below the floor waits instead of being dropped, since the best path may yet split and lower the floor."""

    def __init__(self, sentence: int, grammar: PathGrammar, floor: float, adjust: Adjust | None) -> None:
        self.sentence, self.grammar, self.floor, self.adjust = sentence, grammar, floor, adjust
        self.budget = max(FORKS_PER_WORD * len(grammar.bounds), MIN_FORKS)
        self.leaves: list[tuple[float, Path]] = [(0.0, ())]  # A heap, by negative log-probability.
        self.finished: list[ScoredPath] = []

    def take_ripe(self) -> list[tuple[float, Fork]]:
        """Remove the leaves above the floor, and return the forks that they lead to."""
        ripe: list[tuple[float, Fork]] = []
        best = max((path.log_prob for path in self.finished), default=-math.inf)
        self.leaves = heapq.nsmallest(max(self.budget, _LEAVES_TO_FINISH), self.leaves)
        while self.leaves and -self.leaves[0][0] >= best - self.floor:
            cost, path = heapq.heappop(self.leaves)
            fork = Fork(self.sentence, path, self.grammar.options(path))
            if len(fork.options) == 1:
                self.grow(-cost, fork, [0.0])  # A forced piece need not wait for the decoder.
            else:
                best = max(best, -cost)
                ripe.append((-cost, fork))
        self.budget -= len(ripe)
        return ripe

    def grow(self, log_prob: float, fork: Fork, option_log_probs: list[float]) -> None:
        if self.adjust:
            option_log_probs = self.adjust(fork, option_log_probs)
        if self.grammar.format.awaits_verdict(fork.path):
            self.finished.append(ScoredPath(log_prob, fork.path, min(math.exp(option_log_probs[0]), 1.0)))
            return
        for piece, step in zip(fork.options, option_log_probs, strict=True):
            if step > -math.inf:
                heapq.heappush(self.leaves, (-(log_prob + step), (*fork.path, piece)))
