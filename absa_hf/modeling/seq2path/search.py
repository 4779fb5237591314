"""The tree search: every path whose probability is within a fixed ratio of its sentence's best."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .grammar import Path, PathGrammar
from .stacks import Fork, TreeDecoder

# Three times what the longest labelled tuples need. Only junk leads a model further, a pass for each piece.
MAX_PATH_PIECES = 96
_WORDS_PER_TUPLE = 3
_SHORTEST_SENTENCE = 12
# A pass of the decoder costs about the same for one fork as for this many. The spare room goes to forks that later
# rounds will probably ask about, which saves those rounds their passes.
_FORKS_FOR_FREE = 16
_LEAST_CHANCE = 0.1

Adjust = Callable[[Fork, list[float]], list[float]]
"""Changes the log-probabilities of a fork's options."""


class ScoredPath(NamedTuple):
    log_prob: float
    """Of the path up to its verdict."""
    path: Path
    """Without pieces for the empty path, which only competes with the others for the floor."""
    p_true: float

    def log_prob_with(self, verdict: bool) -> float:
        return self.log_prob + math.log(max(self.p_true if verdict else 1 - self.p_true, 1e-30))


class Floor(NamedTuple):
    """Which paths count, given the log-probability of their sentence's best path."""

    depth: float
    verdict: float
    """The probability of `true` that a path needs at the full depth."""

    def cutoff(self, grammar: PathGrammar, best: float) -> float:
        """The least log-probability.

        A model that finds nothing to say spreads its belief over thousands of paths. So `best` counts as no lower than
        the share that each path would have in a sentence packed with tuples.
        """
        words = max(len(grammar.bounds) - 1, _SHORTEST_SENTENCE)
        return max(best, math.log(_WORDS_PER_TUPLE / words)) - self.depth

    def admits(self, found: ScoredPath, grammar: PathGrammar, best: float) -> bool:
        """A path that lies `gap` below the best also needs a verdict of `verdict * sqrt(gap / depth)`."""
        is_sure = found.p_true**2 * self.depth >= self.verdict**2 * (best - found.log_prob)
        return found.log_prob >= self.cutoff(grammar, best) and (is_sure or not self.verdict)


def tree_search(
    decoder: TreeDecoder, grammars: Sequence[PathGrammar], floor: Floor, adjust: Adjust | None = None
) -> list[list[ScoredPath]]:
    """Grow all the trees of a batch together, with one pass of the decoder for all the forks that they wait on."""
    growing = trees = [_Tree(sentence, grammar, floor, adjust) for sentence, grammar in enumerate(grammars)]
    while growing := [tree for tree in growing if tree.advance()]:
        forks = [fork for tree in growing for fork in tree.unanswered()]
        if (room := _FORKS_FOR_FREE - len(forks)) > 0:
            guesses = (guess for tree in growing for _, fork in tree.ripe for guess in tree.guesses(fork))
            forks += [fork for _, fork in heapq.nlargest(room, guesses)]
        for fork, row in zip(forks, decoder.log_probs(forks).tolist(), strict=True):
            trees[fork.sentence].answers[fork.path] = row[: len(fork.options)]
    return [tree.finished for tree in trees]


class _Tree:
    """A leaf below the floor waits instead of being dropped, since the best path may yet split and lower the floor."""

    def __init__(self, sentence: int, grammar: PathGrammar, floor: Floor, adjust: Adjust | None) -> None:
        self.sentence, self.grammar, self.floor, self.adjust = sentence, grammar, floor, adjust
        self.leaves: list[tuple[float, Path]] = [(0.0, ())]  # A heap, by negative log-probability.
        self.ripe: list[tuple[float, Fork]] = []
        self.answers: dict[Path, list[float]] = {}
        self.finished: list[ScoredPath] = []

    def advance(self) -> bool:
        """Grow by whole rounds, so that guesses never change the result. Says whether the tree waits for answers."""
        while not self.unanswered():
            for log_prob, fork in self.ripe:
                self._grow(log_prob, fork, self.answers[fork.path])
            self.ripe = self._take_ripe()
            if not self.ripe:
                return False
        return True

    def unanswered(self) -> list[Fork]:
        return [fork for _, fork in self.ripe if fork.path not in self.answers]

    def guesses(self, fork: Fork, chance: float = 1.0) -> Iterator[tuple[float, Fork]]:
        """The likely forks below one, each with its chance. Without an answer, all options count as equally likely."""
        if not fork.options or self.grammar.format.awaits_verdict(fork.path):
            return
        steps = self.answers.get(fork.path) or [-math.log(len(fork.options))] * len(fork.options)
        for piece, step in zip(fork.options, steps, strict=True):
            if (share := chance * math.exp(step)) >= _LEAST_CHANCE:
                below = self._fork((*fork.path, piece))
                if len(below.options) > 1 and below.path not in self.answers:
                    yield share, below
                yield from self.guesses(below, share)

    def _fork(self, path: Path) -> Fork:
        return Fork(self.sentence, path, self.grammar.options(path))

    def _take_ripe(self) -> list[tuple[float, Fork]]:
        """Remove the leaves above the floor, and return the forks that they lead to."""
        ripe: list[tuple[float, Fork]] = []
        best = max((path.log_prob for path in self.finished), default=-math.inf)
        while self.leaves and -self.leaves[0][0] >= self.floor.cutoff(self.grammar, best):
            cost, path = heapq.heappop(self.leaves)
            fork = self._fork(path)
            if len(fork.options) == 1:
                self._grow(-cost, fork, [0.0])  # A forced piece need not wait for the decoder.
            else:
                best = max(best, -cost)
                ripe.append((-cost, fork))
        return ripe

    def _grow(self, log_prob: float, fork: Fork, option_log_probs: list[float]) -> None:
        if self.adjust:
            option_log_probs = self.adjust(fork, option_log_probs)
        if self.grammar.format.awaits_verdict(fork.path):
            self.finished.append(ScoredPath(log_prob, fork.path, min(math.exp(option_log_probs[0]), 1.0)))
            return
        for piece, step in zip(fork.options, option_log_probs, strict=True):
            if (*fork.path, piece) == self.grammar.format.empty:
                self.finished.append(ScoredPath(step, (), 0.0))
            elif step > -math.inf and len(fork.path) < MAX_PATH_PIECES:
                heapq.heappush(self.leaves, (-(log_prob + step), (*fork.path, piece)))
