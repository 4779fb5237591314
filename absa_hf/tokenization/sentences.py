"""The one splitter of reviews into sentences and words, for training and inference alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ..schema import SentimentTuple, Span
from .markup import readable

if TYPE_CHECKING:
    from spacy.language import Language

WINDOW_WORDS = 80
WINDOW_OVERLAP = 32
# spaCy remembers each word that it meets, so on an endless stream it is started afresh now and then.
VOCABULARY_LIMIT = 200_000


class Word(NamedTuple):
    form: str
    start: int
    end: int


@dataclass(frozen=True)
class Sentence:
    """What a model reads at one time: a sentence, or a window of an overlong one.

    Word offsets point into the whole review. `core` is the run of words that this window answers for; the words on
    either side of it are context, shared with a neighbour.
    """

    words: tuple[Word, ...]
    core: Span

    @classmethod
    def whole(cls, text: str) -> Sentence:
        words = tuple(word for sentence in _word_lists(text) for word in sentence)
        return cls(words, Span(0, len(words)))

    @property
    def is_wordless(self) -> bool:
        return not any(character.isalnum() for word in self.words for character in word.form)

    def owns(self, found: SentimentTuple) -> bool:
        """Whether the middle of a tuple, given in words, lies in the core."""
        bounds = [bound for span in found.spans for bound in span]
        return not bounds or self.core.start <= (min(bounds) + max(bounds) - 1) // 2 < self.core.end

    def holds(self, found: SentimentTuple) -> bool:
        """Whether all the terms of a tuple, given in characters, lie here."""
        return all(self.words[0].start <= span.start and span.end <= self.words[-1].end for span in found.spans)

    def in_words(self, found: SentimentTuple) -> SentimentTuple:
        starts = {word.start: i for i, word in enumerate(self.words)}
        ends = {word.end: i for i, word in enumerate(self.words, 1)}
        return found.map_spans(lambda span: Span(starts[span.start], ends[span.end]))

    def in_characters(self, found: SentimentTuple) -> SentimentTuple:
        return found.map_spans(lambda span: Span(self.words[span.start].start, self.words[span.end - 1].end))


def split_sentences(text: str) -> list[Sentence]:
    """The sentences of a review that have a letter or a digit, with overlong ones as overlapping windows."""
    return [window for words in _word_lists(text) for window in _windows(words) if not window.is_wordless]


def _windows(words: Sequence[Word]) -> Iterator[Sentence]:
    margin = WINDOW_OVERLAP // 2
    for start in range(0, max(len(words) - WINDOW_OVERLAP, 1), WINDOW_WORDS - WINDOW_OVERLAP):
        window = tuple(words[start : start + WINDOW_WORDS])
        is_last = start + WINDOW_WORDS >= len(words)
        yield Sentence(window, Span(margin if start else 0, len(window) - (0 if is_last else margin)))


def _word_lists(text: str) -> list[list[Word]]:
    if len(_english().vocab) > VOCABULARY_LIMIT:
        _english.cache_clear()
    english = _english()
    clean, offsets = readable(text)
    sentences: list[list[Word]] = []
    starts_sentence, line_breaks = True, 0
    for token in english.get_pipe("sentencizer")(english.tokenizer(clean)):
        form = token.text
        starts_sentence |= bool(token.is_sent_start)
        if form.isspace():
            line_breaks += form.count("\n") or form.count("\r")
            continue
        # A single line break before a small letter is only wrapped text.
        if starts_sentence or line_breaks > form[0].islower():
            sentences.append([])
        sentences[-1].append(Word(form, offsets[token.idx], offsets[token.idx + len(form)]))
        starts_sentence, line_breaks = False, 0
    return sentences


@cache
def _english() -> Language:
    import spacy  # Slow to import, and not needed until there is text.

    english = spacy.blank("en")
    english.add_pipe("sentencizer")
    return english
