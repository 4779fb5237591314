"""What the built-in model learns from, and the sentences with no opinion that it is judged on."""

import json
import os
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cells import ASTE

from absa_hf import load_benchmark, load_data
from absa_hf.dataset_scripts.catalogue import BENCHMARKS
from absa_hf.dataset_scripts.files import read_table
from absa_hf.schema import TERMS, Row, SentimentTuple, Span
from absa_hf.tasks import term_fields
from absa_hf.tokenization.examples import Example, LabelReport, make_examples
from absa_hf.tokenization.sentences import Sentence, Word, split_sentences
from absa_hf.tokenization.tokenizer import AbsaTokenizer

DMASTE = tuple(f"dmaste-{domain}" for domain in ("beauty", "electronics", "fashion", "home"))
LEFT_OUT = "dmaste-home"
"""The domain that only the last stage of training sees."""
FOLDER = Path(__file__).parent / "builtin"
HARD_INPUTS = Path(__file__).parent.parent / "tests/hard_inputs.jsonl"

# DMASTE has a space before these, as in `doesn 't`, which no customer types.
_DETACHED = re.compile(r"(?<=\w) ('(?:t|s|m|d|re|ve|ll)\b|-\w+)", re.IGNORECASE)
_SHARE_AS_TYPED = 0.6
_SHARE_ROUGHENED = 0.08
_PLAIN_VALIDATION_EVERY = 8


@dataclass
class Pool:
    core: list[Example]
    """The ASTE sets, which are few and carefully labelled, and so are seen in every epoch."""
    rotating: list[Example]
    """All else, in a seeded order. Each epoch takes the next share."""


def build_pool(tokenizer: AbsaTokenizer, domains: Sequence[str], seed: int, copies: int = 2) -> Pool:
    """The model-written and the plain sentences are few, so the pool has `copies` of each."""
    chance, taken = random.Random(seed), set(held_out_keys())

    def examples(rows: Iterable[Row]) -> Iterator[Example]:
        for example in (one for row in rows for one in make_examples(row, tokenizer, LabelReport())):
            if (name := key("".join(word.form for word in example.sentence.words))) not in taken:
                taken.add(name)
                yield example

    core = list(examples(row for name in ASTE for row in load_benchmark(name)["train"]))
    reviews = (row for name in domains for row in load_benchmark(name)["train"])
    amazon = examples(
        _within_sentences(_as_typed(row) if chance.random() < _SHARE_AS_TYPED else row) for row in reviews
    )
    plain = ({"text": text, "tuples": []} for text in plain_sentences("train"))
    scarce = list(examples([*load_data(FOLDER / "written_opinions.jsonl")["train"], *plain]))
    rotating = [*amazon, *scarce * copies]
    chance.shuffle(rotating)
    return Pool(core, [_roughened(one, chance) if chance.random() < _SHARE_ROUGHENED else one for one in rotating])


def key(sentence: str) -> str:
    """What stays the same when the benchmarks split or case a sentence differently."""
    return "".join(filter(str.isalnum, sentence.lower()))


@cache
def held_out_keys() -> frozenset[str]:
    """Every sentence that the model may be scored on."""
    splits = [*((name, "test") for name in BENCHMARKS), *((name, "validation") for name in (*ASTE, *DMASTE))]
    texts = {text for name, split in splits for text in load_benchmark(name)[split]["text"]}
    texts |= {*plain_sentences("validation"), *plain_sentences("test"), *(case["text"] for case in lines(HARD_INPUTS))}
    sentences = ("".join(word.form for word in one.words) for text in texts for one in split_sentences(text))
    return frozenset(map(key, [*texts, *sentences]))


def plain_sentences(split: str) -> list[str]:
    """Sentences with no opinion: model-written ones, and those from real reviews."""
    if split == "test":
        pointers = lines(FOLDER / "plain_test.jsonl")
        return [
            one.get("text") or _test_texts(one["source"])[one["row"]][one["start"] : one["end"]] for one in pointers
        ]
    # SemEval's sentences whose aspects are all neutral, and in which ASTE's labellers found no opinion word.
    judged = {key(text) for name in ASTE for part in load_benchmark(name).values() for text in part["text"]}
    rows = (row for name in ("14res-uabsa", "14lap-uabsa") for row in load_benchmark(name)["train"])
    real = (row["text"] for row in rows if {one["sentiment"] for one in row["tuples"]} == {"neutral"})
    texts = [
        *(FOLDER / "written_plain.txt").read_text("utf-8").splitlines(),
        *(t for t in real if key(t) not in judged),
    ]
    return [text for i, text in enumerate(texts) if (i % _PLAIN_VALIDATION_EVERY == 0) == (split == "validation")]


def lines(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@cache
def _test_texts(source: str) -> Sequence[str]:
    if source in BENCHMARKS:
        return list(load_benchmark(source)["test"]["text"])
    table = read_table(next(Path(os.environ["ABSA_HF_DATA"]).rglob("amazon_alexa.tsv")))
    return [record["verified_reviews"] for record in table.records.values()]


def _as_typed(row: Row) -> Row:
    """The stray spaces move behind their words, so that the offsets still hold."""
    return {**row, "text": _DETACHED.sub(r"\1 ", row["text"])}


def _within_sentences(row: Row) -> Row:
    """An aspect that is named in another sentence than its opinion counts as implicit, as it is for the model."""
    sentences, tuples = split_sentences(row["text"]), []
    for one in row["tuples"]:
        aspect, opinion = (one[term] and Span(*[one[f"{term}_start"]] * 2) for term in TERMS)
        is_within = any(sentence.holds(SentimentTuple(aspect, opinion)) for sentence in sentences)
        tuples.append(one if is_within else one | term_fields("aspect", None, ""))
    return {**row, "tuples": tuples}


def _roughened(example: Example, chance: random.Random) -> Example:
    """In lower case and without the punctuation between its terms, and perhaps with an emoji."""
    in_terms = {i for gold in example.gold for span in gold.spans for i in range(*span)}
    words = [word for i, word in enumerate(example.sentence.words) if i in in_terms or word.form not in ",.;:!"]
    words = [word._replace(form=word.form.lower()) for word in words]
    if chance.random() < 0.5:
        words.insert(chance.choice([0, len(words)]), Word("🙂", -1, -1))
    sentence = Sentence(tuple(words), Span(0, len(words)))
    return Example(sentence, [sentence.in_words(example.sentence.in_characters(gold)) for gold in example.gold])
