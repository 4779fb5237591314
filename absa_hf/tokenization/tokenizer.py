"""Tokenizers: words to pieces on the way in, word spans to the caller's offsets on the way out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from transformers import BatchEncoding, TokenizersBackend

from ..errors import AbsaError
from ..hub.shim import InstalledCode, auto_map_entry, write_shim
from ..schema import SentimentTuple, TupleDict
from ..tasks import get_task
from .parser import Parse, Parser
from .sentences import Sentence

if TYPE_CHECKING:
    from ..modeling.base import AbsaOutput

# No English word needs more, and junk must not make a window arbitrarily long.
MAX_WORD_PIECES = 12
_PARSER_FILE = "parser.msgpack"
_ATTACHED = re.compile(r"[.,;:!?)%]+|n't|'(?:s|m|d|re|ve|ll)", re.IGNORECASE)


class AbsaTokenizer(InstalledCode, TokenizersBackend):
    """A backbone's tokenizer that also knows words, the task and its categories.

    Beside `input_ids` and `attention_mask` it returns `word_index`: the number of each piece's word, counted from 1,
    or 0 for padding and special tokens. With `syntax=True` it carries a parser, and also returns `pos_ids` and
    `head_index`: the part of speech of each piece's word, and the number of that word's head.
    """

    vocab_files_names: ClassVar[dict[str, str]] = {"tokenizer_file": "tokenizer.json", "parser_file": _PARSER_FILE}
    model_input_names: ClassVar[list[str]] = ["input_ids", "attention_mask", "word_index", "pos_ids", "head_index"]
    uses_negatives: ClassVar[bool]
    """Whether the model learns from false tuples too."""
    allows_implicit_terms: ClassVar[bool]

    def __init__(
        self,
        *args: Any,
        task: str = "aste",
        categories: Iterable[str] = (),
        syntax: bool = False,
        parser_file: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.task, self.categories = get_task(task).name, list(categories)
        self.parser = None
        if syntax:
            self.parser = Parser(Path(parser_file).read_bytes()) if parser_file else Parser.installed()
        super().__init__(*args, task=self.task, categories=self.categories, syntax=syntax, **kwargs)
        self._auto_map = {"AutoTokenizer": [None, auto_map_entry(type(self))]}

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
        sentences = [_as_sentence(sentence) for sentence in batch]
        rows = [self._encode_sentence(sentence) for sentence in sentences]
        if self.parser:
            rows = [
                row | _by_piece(parse, row["word_index"])
                for row, parse in zip(rows, self.parser(sentences), strict=True)
            ]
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
        return [
            [self.unk_token_id if piece in reserved else piece for piece in pieces] or [self.unk_token_id]
            for pieces in (self._spell(word)[:MAX_WORD_PIECES] for word in words)
        ]

    def _spell(self, word: str) -> list[int]:
        return self.backend_tokenizer.encode(f" {word}", add_special_tokens=False).ids

    def _reserved_ids(self) -> set[int]:
        return {self.pad_token_id, self.bos_token_id, self.eos_token_id}

    def _encode_sentence(self, sentence: Sentence) -> dict[str, list[int]]:
        forms = [word.form for word in sentence.words]
        # In capitals, a sentence falls into many rare pieces.
        words = self.pieces(map(str.lower, forms) if "".join(forms).isupper() else forms)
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

    def _save_pretrained(
        self, save_directory: str | Path, file_names: tuple[str, ...], **kwargs: Any
    ) -> tuple[str, ...]:
        write_shim(save_directory)
        if self.parser:
            path = Path(save_directory) / _PARSER_FILE
            path.write_bytes(self.parser.data)
            file_names += (str(path),)
        return super()._save_pretrained(save_directory, file_names, **kwargs)


class SynGenTokenizer(AbsaTokenizer):
    """The tokenizer of `SynGenBartForPointerGeneration`."""

    uses_negatives = False
    allows_implicit_terms = False


class Seq2PathTokenizer(AbsaTokenizer):
    """The tokenizer of `Seq2PathT5`."""

    uses_negatives = True
    allows_implicit_terms = True

    @property
    def separator_id(self) -> int:
        return self.backend_tokenizer.encode("|", add_special_tokens=False).ids[-1]

    @property
    def implicit_id(self) -> int:
        # Not the authors' "NULL", which a review can contain.
        return self.convert_tokens_to_ids("<extra_id_0>")

    def _spell(self, word: str) -> list[int]:
        # T5 has not seen a space before these, and would spend a piece on it.
        pieces = super()._spell(word)
        return pieces[1:] if _ATTACHED.fullmatch(word) and self.convert_ids_to_tokens(pieces[0]) == "▁" else pieces

    def _reserved_ids(self) -> set[int]:
        return super()._reserved_ids() | {self.separator_id, self.implicit_id}


def _as_sentence(sentence: str | Sentence) -> Sentence:
    if not isinstance(sentence, str | Sentence):
        raise AbsaError(f"The tokenizer takes strings, not {type(sentence).__name__}.")
    return sentence if isinstance(sentence, Sentence) else Sentence.whole(sentence)


def _by_piece(parse: Parse, word_index: list[int]) -> dict[str, list[int]]:
    columns = {"pos_ids": parse.pos_ids, "head_index": parse.heads}
    return {name: [values[word - 1] if word else 0 for word in word_index] for name, values in columns.items()}
