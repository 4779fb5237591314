"""Which paths a sentence has, and which tuple each one spells.

A path is `category | aspect | opinion | sentiment verdict </s>`, less the elements that the task lacks. A term is a run
of whole words of the sentence, or the piece for an implicit term. So every finished path is a tuple with positions.
The one exception is the empty path, a lone `</s>`. The paper's flat set of tokens makes no such promise.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain, product

import torch

from ...schema import SENTIMENTS, SentimentTuple, Span, distance
from ...tasks import get_task
from .configuration import Seq2PathConfig

Path = tuple[int, ...]
"""Pieces generated so far, without the decoder's start token."""

_LONGEST_FLAT_PATH = 32  # The paper's limit.


class PathFormat:
    """The part of the grammar that is the same for every sentence."""

    def __init__(self, config: Seq2PathConfig) -> None:
        elements = get_task(config.task).elements
        self.fields = [element for element in elements if element != "sentiment"]
        self.separator: int = config.separator_id
        self.end: int = config.eos_token_id
        self.implicit: Path = (config.implicit_id,)
        self.verdicts = [config.true_id, config.false_id]
        self.empty: Path = (self.end,) if config.empty_path else ()
        self.categories = dict(zip(config.categories, map(tuple, config.category_pieces), strict=True))
        self.sentiments: dict[str | None, Path] = {None: ()}
        if "sentiment" in elements:
            self.sentiments = dict(zip(SENTIMENTS, map(tuple, config.sentiment_pieces), strict=True))
        endings = [(*one, verdict, self.end) for one in self.sentiments.values() for verdict in self.verdicts]
        self.category_options = _options((*pieces, self.separator) for pieces in self.categories.values())
        self.ending_options = _options(endings)
        self.longest_labels = max(map(len, self.categories.values()), default=0) + max(map(len, endings))
        self.pieces = [self.separator, *self.implicit, *chain(*self.categories.values(), *endings)]

    def split(self, path: Path) -> list[Path]:
        """The finished fields of a path, then the part after its last separator."""
        parts: list[list[int]] = [[]]
        for piece in path:
            if piece == self.separator:
                parts.append([])
            else:
                parts[-1].append(piece)
        return [tuple(part) for part in parts]

    def awaits_verdict(self, path: Path) -> bool:
        *fields, ending = self.split(path)
        return len(fields) == len(self.fields) and ending in self.sentiments.values()


class PathGrammar:
    """The paths of one sentence, given the pieces of its words."""

    def __init__(self, path_format: PathFormat, words: Sequence[Sequence[int]]) -> None:
        self.format = path_format
        self.pieces = tuple(piece for word in words for piece in word)
        self.bounds = list(accumulate(map(len, words), initial=0))
        self.word_at = {bound: word for word, bound in enumerate(self.bounds)}

    @staticmethod
    def for_batch(config: Seq2PathConfig, input_ids: torch.Tensor, word_index: torch.Tensor) -> list["PathGrammar"]:
        path_format, kind = PathFormat(config), FlatGrammar if config.flat_tokens else PathGrammar
        grammars = []
        for pieces, numbers in zip(input_ids.tolist(), word_index.tolist(), strict=True):
            words: list[list[int]] = [[] for _ in range(max(numbers) + 1)]
            for piece, number in zip(pieces, numbers, strict=True):
                words[number].append(piece)
            grammars.append(kind(path_format, words[1:]))
        return grammars

    @property
    def longest_path(self) -> int:
        return len(self.format.fields) * (len(self.pieces) + 2) + self.format.longest_labels

    def options(self, path: Path) -> list[int]:
        """The pieces that may follow a path."""
        return self._continuations(path) if path else [*self._continuations(path), *self.format.empty]

    def is_whole(self, path: Path) -> bool:
        """Whether a path, given with its end token, is the empty one or spells a tuple and a verdict."""
        follows = all(piece in PathGrammar.options(self, path[:length]) for length, piece in enumerate(path))
        return follows and not PathGrammar.options(self, path)

    def write(self, found: SentimentTuple) -> Path:
        """The path of a tuple, up to its verdict."""
        path: Path = ()
        for field in self.format.fields:
            value = getattr(found, field)
            if field == "category":
                path += self.format.categories[value]
            else:
                path += (
                    self.pieces[self.bounds[value.start] : self.bounds[value.end]] if value else self.format.implicit
                )
            path += (self.format.separator,)
        return path + self.format.sentiments[found.sentiment]

    def read(self, path: Path, score: float) -> list[SentimentTuple]:
        """The tuple that a path spells, given up to its verdict. A lone aspect stands for each of its occurrences."""
        *parts, ending = self.format.split(path)
        fields = dict(zip(self.format.fields, parts, strict=True))
        pairs = product(self._spans(fields.get("aspect")), self._spans(fields.get("opinion")))
        places = pairs if self.format.fields == ["aspect"] else [min(pairs, key=distance)]
        category = next(
            (name for name, pieces in self.format.categories.items() if pieces == fields.get("category")), None
        )
        sentiment = next(name for name, pieces in self.format.sentiments.items() if pieces == ending)
        return [SentimentTuple(aspect, opinion, category, sentiment, score) for aspect, opinion in places]

    def _continuations(self, path: Path) -> list[int]:
        *fields, part = self.format.split(path)
        if len(fields) >= len(self.format.fields):
            return self.format.ending_options.get(part, [])
        if self.format.fields[len(fields)] == "category":
            return self.format.category_options.get(part, [])
        if part == self.format.implicit:
            return [self.format.separator]
        ends = [start + len(part) for start in self._starts(part)]
        options = list(dict.fromkeys(self.pieces[end] for end in ends if end < len(self.pieces)))
        if not part:
            options += self.format.implicit
        elif any(end in self.word_at for end in ends):
            options.append(self.format.separator)
        return options

    def _starts(self, term: Path) -> list[int]:
        return [start for start in self.bounds[:-1] if self.pieces[start : start + len(term)] == term]

    def _spans(self, term: Path | None) -> Sequence[Span | None]:
        if term is None or term == self.format.implicit:
            return [None]
        bounds = ((start, start + len(term)) for start in self._starts(term))
        return [Span(self.word_at[start], self.word_at[end]) for start, end in bounds if end in self.word_at]


class FlatGrammar(PathGrammar):
    """Equation 16: at each step, the pieces of the sentence and those of the task."""

    @property
    def longest_path(self) -> int:
        return _LONGEST_FLAT_PATH

    def options(self, path: Path) -> list[int]:
        return [] if self.format.end in path else self._tokens

    @cached_property
    def _tokens(self) -> list[int]:
        return list(dict.fromkeys([*self.pieces, *self.format.pieces]))


def _options(spellings: Iterable[Path]) -> dict[Path, list[int]]:
    """For each proper prefix of the spellings, the pieces that can come next."""
    options: dict[Path, dict[int, None]] = {}
    for spelling in spellings:
        for length, piece in enumerate(spelling):
            options.setdefault(spelling[:length], {})[piece] = None
    return {prefix: list(pieces) for prefix, pieces in options.items()}
