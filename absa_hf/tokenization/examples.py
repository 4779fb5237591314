"""From a labelled review to training examples: sentences with their gold tuples in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..schema import SENTIMENTS, Row, SentimentTuple, Span, TupleDict, closest_pair
from ..tasks import Task, get_task
from .sentences import Sentence, Word, split_sentences
from .tokenizer import AbsaTokenizer


@dataclass
class Example:
    sentence: Sentence
    gold: list[SentimentTuple] = field(default_factory=list)
    negatives: list[SentimentTuple] = field(default_factory=list)
    """Wrong tuples that the model has proposed for this sentence."""


class _Unusable(Exception):
    """A gold tuple that a model cannot learn from. The message is the reason."""


def make_examples(row: Row, tokenizer: AbsaTokenizer) -> tuple[list[Example], Counter[str]]:
    """One example per sentence of the review, and the number of tuples left out for each reason."""
    task = get_task(tokenizer.task)
    examples = [Example(sentence) for sentence in split_sentences(row["text"])]
    words = sorted({word for example in examples for word in example.sentence.words}, key=lambda word: word.start)
    seen: set[SentimentTuple] = set()
    unused: Counter[str] = Counter()
    for labelled in row["tuples"]:
        try:
            gold = _in_characters(labelled, words, task, tokenizer.categories)
            if gold in seen:
                raise _Unusable("it repeats another tuple")
            seen.add(gold)
            _place(gold, examples)
        except _Unusable as reason:
            unused[str(reason)] += 1
    return examples, unused


def _in_characters(labelled: TupleDict, words: Sequence[Word], task: Task, categories: list[str]) -> SentimentTuple:
    labels = {}
    for element, known in (("category", categories), ("sentiment", SENTIMENTS)):
        if element in task.elements:
            labels[element] = labelled.get(element)
            if labels[element] not in known:
                raise _Unusable(f"the model does not know its {element}")
    aspects = _occurrences(labelled, "aspect", words)
    opinions = _occurrences(labelled, "opinion", words) if "opinion" in task.elements else [None]
    aspect, opinion = closest_pair(aspects, opinions)
    return SentimentTuple(aspect, opinion, labels.get("category"), labels.get("sentiment"))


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
    placed = False
    for example in examples:
        starts = {word.start: i for i, word in enumerate(example.sentence.words)}
        ends = {word.end: i + 1 for i, word in enumerate(example.sentence.words)}
        if all(span.start in starts and span.end in ends for span in gold.spans):
            in_words = {span: Span(starts[span.start], ends[span.end]) for span in gold.spans}
            example.gold.append(gold.map_spans(in_words.__getitem__))
            placed = True
    if not placed:
        raise _Unusable("its terms are not within one sentence")
