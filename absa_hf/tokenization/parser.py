"""The dependency parser that a checkpoint with a syntactic channel carries with it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ..errors import AbsaError
from ..schema import POS_TAGS
from .sentences import VOCABULARY_LIMIT, Sentence

if TYPE_CHECKING:
    from spacy.language import Language

_PACKAGE = "en_core_web_sm"
_POS_IDS = {tag: number for number, tag in enumerate(POS_TAGS)}


class Parse(NamedTuple):
    pos_ids: list[int]
    heads: list[int]
    """For each word, the number of its head, counted from 1. The root is its own head."""


class Parser:
    """spaCy's tagger and parser, kept as their config and weights in MessagePack, and unpacked on first use."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    @classmethod
    def installed(cls) -> Parser:
        import spacy
        import srsly

        try:
            language = spacy.load(_PACKAGE, exclude=["ner", "lemmatizer", "senter"])
        except OSError as error:
            raise AbsaError(
                f"Training with syntax needs spaCy's {_PACKAGE}. Get it with `python -m spacy download {_PACKAGE}`, "
                f"or as spacy-model-{_PACKAGE} from conda-forge."
            ) from error
        return cls(srsly.msgpack_dumps([language.config.to_str(), language.to_bytes(exclude=["tokenizer"])]))

    def __call__(self, sentences: Sequence[Sentence]) -> list[Parse]:
        from spacy.tokens import Doc

        if len(self._language.vocab) > VOCABULARY_LIMIT:
            del self._language
        language = self._language
        # Without `sent_starts`, the parser may cut a sentence in two and give it two roots.
        docs = [
            Doc(language.vocab, words, sent_starts=[i == 0 for i in range(len(words))])
            for words in ([word.form for word in sentence.words] for sentence in sentences)
        ]
        return [
            Parse([_POS_IDS.get(token.pos_, _POS_IDS["X"]) for token in doc], [token.head.i + 1 for token in doc])
            for doc in language.pipe(docs)
        ]

    @cached_property
    def _language(self) -> Language:
        import spacy
        import srsly

        config, weights = srsly.msgpack_loads(self.data)
        language = spacy.util.load_model_from_config(spacy.util.load_config_from_str(config))
        return language.from_bytes(weights, exclude=["tokenizer"])
