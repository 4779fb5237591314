"""Tokenizers: words to pieces on the way in, word spans to the caller's offsets on the way out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from transformers import BatchEncoding, TokenizersBackend

from ..schema import SentimentTuple, TupleDict
from ..tasks import get_task
from .sentences import Sentence

if TYPE_CHECKING:
    from ..modeling.base import AbsaOutput

# No English word needs more, and junk must not make a window arbitrarily long.
MAX_WORD_PIECES = 12


class AbsaTokenizer(TokenizersBackend):
    """A backbone's tokenizer that also knows words, the task and its categories.

    Beside `input_ids` and `attention_mask` it returns `word_index`: the number of each piece's word, counted from 1,
    or 0 for padding and special tokens.
    """

    model_input_names: ClassVar[list[str]] = ["input_ids", "attention_mask", "word_index"]
    uses_negatives = False
    """Whether the model learns from false tuples too."""

    def __init__(self, *args: Any, task: str = "aste", categories: Iterable[str] = (), **kwargs: Any) -> None:
        self.task = get_task(task).name
        self.categories = list(categories)
        super().__init__(*args, task=self.task, categories=self.categories, **kwargs)

    @classmethod
    def convert_to_native_format(cls, **kwargs: Any) -> dict[str, Any]:
        # For a subclass with an __init__, transformers would rebuild the tokenizer and change its ids.
        return TokenizersBackend.convert_to_native_format(**kwargs)

    def __call__(
        self,
        text: str | Sentence | Iterable[str | Sentence],
        padding: bool | str = False,
        return_tensors: str | None = None,
        truncation: bool | str | None = None,
        **padding_options: Any,
    ) -> BatchEncoding:
        """Encode one sentence or a batch. `truncation` is accepted and has no effect: no text is ever cut."""
        batch = [text] if isinstance(text, str | Sentence) else text
        rows = [self._encode_sentence(_as_sentence(sentence)) for sentence in batch]
        is_single = batch is not text and return_tensors is None
        return self.pad(rows[0] if is_single else rows, padding, return_tensors=return_tensors, **padding_options)

    def decode_tuples(self, output: AbsaOutput, sentences: str | Iterable[str]) -> list[list[TupleDict]]:
        """The tuples in the output of `generate`, for each of the sentences that it was given."""
        texts = [sentences] if isinstance(sentences, str) else sentences
        return [
            self.to_dicts(text, [(Sentence.whole(text), candidates)], output.threshold)
            for text, candidates in zip(texts, output.candidates, strict=True)
        ]

    def to_dicts(
        self, text: str, findings: Iterable[tuple[Sentence, Sequence[SentimentTuple]]], threshold: float
    ) -> list[TupleDict]:
        """A review's tuples in text order, from the candidates that a model found in each of its sentences."""
        task = get_task(self.task)
        scores: dict[SentimentTuple, float] = {}
        for sentence, candidates in findings:
            if not sentence.is_wordless:
                for found in map(sentence.in_characters, filter(sentence.owns, task.select(candidates, threshold))):
                    scores[found] = max(found.score, scores.get(found, 0.0))
        ordered = sorted(scores, key=lambda found: (not found.spans, found.spans, str(found.category)))
        return [task.to_dict(found, text) | {"score": scores[found]} for found in ordered]

    def pieces(self, words: Iterable[str]) -> list[list[int]]:
        """The pieces of each word: at least one, and none that has a meaning of its own to the model."""
        reserved = self._reserved_ids()
        encode = self.backend_tokenizer.encode
        return [
            [self.unk_token_id if piece in reserved else piece for piece in pieces] or [self.unk_token_id]
            for pieces in (encode(f" {word}", add_special_tokens=False).ids[:MAX_WORD_PIECES] for word in words)
        ]

    def _reserved_ids(self) -> set[int]:
        return {self.pad_token_id, self.bos_token_id, self.eos_token_id}

    def _encode_sentence(self, sentence: Sentence) -> dict[str, list[int]]:
        words = self.pieces(word.form for word in sentence.words)
        opening = [] if self.bos_token_id is None else [self.bos_token_id]
        input_ids = [*opening, *(piece for word in words for piece in word), self.eos_token_id]
        word_index = [0] * len(opening) + [number for number, word in enumerate(words, 1) for _ in word] + [0]
        return {"input_ids": input_ids, "attention_mask": [1] * len(input_ids), "word_index": word_index}

    def _pad(self, encoded_inputs: dict[str, list[int]], *args: Any, **kwargs: Any) -> dict[str, list[int]]:
        padded = super()._pad(encoded_inputs, *args, **kwargs)
        on_left = (kwargs.get("padding_side") or self.padding_side) == "left"
        for name in padded.keys() & self.model_input_names:
            zeros = [0] * (len(padded["input_ids"]) - len(padded[name]))
            padded[name] = zeros + padded[name] if on_left else padded[name] + zeros
        return padded


class Seq2PathTokenizer(AbsaTokenizer):
    """The tokenizer of `Seq2PathT5`. Load it from a checkpoint, or from any T5 with `task=` and `categories=`."""

    uses_negatives = True

    @property
    def separator_id(self) -> int:
        return self.backend_tokenizer.encode("|", add_special_tokens=False).ids[-1]

    @property
    def implicit_id(self) -> int:
        # Not the authors' "NULL", which a review can contain.
        return self.convert_tokens_to_ids("<extra_id_0>")

    def _reserved_ids(self) -> set[int]:
        return super()._reserved_ids() | {self.separator_id, self.implicit_id}


def _as_sentence(sentence: str | Sentence) -> Sentence:
    return sentence if isinstance(sentence, Sentence) else Sentence.whole(sentence)
