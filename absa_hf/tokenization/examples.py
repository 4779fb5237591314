"""From a labelled review to training examples: sentences with their gold tuples in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from ..schema import SENTIMENTS, Row, SentimentTuple, Span, TupleDict, distance
from ..tasks import get_task
from .sentences import Sentence, Word, split_sentences
from .tokenizer import AbsaTokenizer


@dataclass
class Example:
    sentence: Sentence
    gold: list[SentimentTuple] = field(default_factory=list)
    negatives: list[SentimentTuple] = field(default_factory=list)
    """Wrong tuples that the model has proposed for this sentence."""


@dataclass
class LabelReport:
    """What became of the gold tuples on their way into examples."""

    unused: Counter[str] = field(default_factory=Counter)
    """How many were left out, for each reason."""
    guessed: int = 0
    """How many had a term without offsets that occurs more than once."""

    def __str__(self) -> str:
        reasons = "; ".join(f"{count} because {reason}" for reason, count in self.unused.most_common())
        text = f"Gold tuples that training cannot use: {self.unused.total()}{reasons and f' ({reasons})'}."
        if self.guessed:
            text += f" Tuples with a term that occurs more than once, taken as the closest pair: {self.guessed}."
        return text


class _Unusable(Exception):
    """A gold tuple that a model cannot learn from. The message is the reason."""


def make_examples(row: Row, tokenizer: AbsaTokenizer, report: LabelReport) -> list[Example]:
    """One example per sentence of the review. What is lost or guessed is added to the report."""
    examples = [Example(sentence) for sentence in split_sentences(row["text"])]
    words = sorted({word for example in examples for word in example.sentence.words}, key=lambda word: word.start)
    seen: set[SentimentTuple] = set()
    for labelled in row["tuples"]:
        try:
            readings = _readings(labelled, words, tokenizer)
            gold = _likeliest(readings, examples, seen)
            if gold in seen:
                raise _Unusable("it repeats another tuple")
            seen.add(gold)
            _place(gold, examples)
            report.guessed += len(readings) > 1
        except _Unusable as reason:
            report.unused[str(reason)] += 1
    return examples


def _readings(labelled: TupleDict, words: Sequence[Word], tokenizer: AbsaTokenizer) -> list[SentimentTuple]:
    """The tuple with the offsets of whole words, at each place where its terms could stand."""
    task = get_task(tokenizer.task)
    labels = {}
    for element, known in (("category", tokenizer.categories), ("sentiment", SENTIMENTS)):
        if element in task.elements:
            labels[element] = labelled.get(element)
            if labels[element] not in known:
                raise _Unusable(f"the model does not know its {element}")
    if not tokenizer.allows_implicit_terms and any(labelled.get(term) is None for term in task.terms):
        raise _Unusable("a term is implicit, which this model's pointers cannot express, though seq2path can")
    aspects = _occurrences(labelled, "aspect", words)
    opinions = _occurrences(labelled, "opinion", words) if "opinion" in task.elements else [None]
    return [
        SentimentTuple(*pair, labels.get("category"), labels.get("sentiment")) for pair in product(aspects, opinions)
    ]


def _likeliest(
    readings: list[SentimentTuple], examples: Sequence[Example], seen: set[SentimentTuple]
) -> SentimentTuple:
    """The closest pair that lies within one sentence and has not been given another sentiment."""

    def doubt(one: SentimentTuple) -> tuple[object, ...]:
        is_taken = any(replace(one, sentiment=other) in seen for other in SENTIMENTS if other != one.sentiment)
        return is_taken, distance((one.aspect, one.opinion))

    ranked = sorted(readings, key=doubt)
    return next((one for one in ranked if any(example.sentence.holds(one) for example in examples)), ranked[0])


def _occurrences(labelled: TupleDict, term: str, words: Sequence[Word]) -> Sequence[Span | None]:
    """Where a term may stand: at its offsets, or without them wherever a run of whole words spells it."""
    if labelled.get(term) is None:
        return [None]
    spelling = "".join(word.form for word in Sentence.whole(labelled[term]).words)
    if not spelling:
        raise _Unusable("a term is empty")
    if labelled.get(f"{term}_start") is not None:
        span = Span(labelled[f"{term}_start"], labelled[f"{term}_end"])
        words = [word for word in words if span.overlaps(Span(word.start, word.end))]
    found = []
    for first in range(len(words)):
        spelled = ""
        for last in range(first, len(words)):
            spelled += words[last].form
            if spelled == spelling:
                found.append(Span(words[first].start, words[last].end))
            if not spelling.startswith(spelled):
                break
    if not found:
        raise _Unusable("a term is not a run of whole words of the text")
    return found


def _place(gold: SentimentTuple, examples: Sequence[Example]) -> None:
    """Add a tuple to each window that holds all its terms."""
    if not gold.spans and len(examples) > 1:
        raise _Unusable("it has no term to say which sentence it is about")
    if not (holders := [example for example in examples if example.sentence.holds(gold)]):
        raise _Unusable("its terms are not within one sentence")
    for example in holders:
        example.gold.append(example.sentence.in_words(gold))
