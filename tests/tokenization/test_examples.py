import random

import pytest

from absa_hf import AbsaError, DataCollatorForAbsa
from absa_hf.labels import unpack_labels
from absa_hf.schema import SentimentTuple, Span
from absa_hf.tokenization.examples import LabelReport, make_examples
from tests.support import CATEGORIES, lessons


@pytest.fixture(scope="module")
def tokenizer(untrained):
    return untrained()[1]


def triple(aspect, opinion, sentiment="positive"):
    return {"aspect": aspect, "opinion": opinion, "sentiment": sentiment}


def test_a_repeated_term_takes_the_closest_pair(tokenizer):
    report = LabelReport()
    row = {
        "text": "Hello. The fries at noon were soggy but later we had perfect fries",
        "tuples": [triple("fries", "perfect")],
    }
    first, second = make_examples(row, tokenizer, report)
    assert (first.gold, second.gold) == ([], [SentimentTuple(Span(11, 12), Span(10, 11), None, "positive")])
    assert report == LabelReport(guessed=1)


def test_offsets_win_over_the_closest_pair(tokenizer):
    one = triple("fries", "good") | {"aspect_start": 0, "aspect_end": 5}
    (example,) = make_examples({"text": "fries , yes , good fries", "tuples": [one]}, tokenizer, LabelReport())
    assert example.gold[0].aspect == Span(0, 1)


def test_each_lost_tuple_is_counted_with_its_reason(tokenizer):
    tuples = [triple("soups", "good")] * 2 + [triple("soup", "good"), triple("soups", "Loved"), triple("", "good")]
    report = LabelReport()
    examples = make_examples({"text": "The soups were good. Loved them.", "tuples": tuples}, tokenizer, report)
    assert sum(len(example.gold) for example in examples) == 1
    assert report.unused == {
        "it repeats another tuple": 1,
        "a term is not a run of whole words of the text": 1,
        "its terms are not within one sentence": 1,
        "a term is empty": 1,
    }


def test_the_collator_adds_swaps_that_are_never_gold(untrained):
    random.seed(0)
    rows = lessons("acos", implicit=True)
    labels = DataCollatorForAbsa(untrained(task="acos")[1], swaps=20)(rows)["labels"]
    for row, verdicts in zip(rows, unpack_labels(labels, CATEGORIES), strict=True):
        gold = [one for one, is_true in verdicts.items() if is_true]
        swaps = verdicts.keys() - gold
        assert len(gold) == len(row["tuples"]) and len(swaps) > 3
        elements = ("aspect", "opinion", "category", "sentiment")
        for swap in swaps if gold else []:
            assert min(sum(getattr(swap, name) != getattr(one, name) for name in elements) for one in gold) == 1


def test_the_collator_explains_missing_columns(tokenizer):
    with pytest.raises(AbsaError, match="remove_unused_columns"):
        DataCollatorForAbsa(tokenizer)([{}])


def test_no_text_can_spell_a_reserved_piece(tokenizer):
    *pieces, end = tokenizer("a | b ｜ </s> ＜/s＞ <pad> ＜extra_id_0＞ \ufffd")["input_ids"]
    assert end == tokenizer.eos_token_id
    assert not {tokenizer.separator_id, tokenizer.implicit_id, tokenizer.pad_token_id, end} & set(pieces)


def test_a_repeated_term_is_taken_within_its_sentence(untrained):
    text = "I love pizza. But cold and soggy is how this pizza arrived."
    row = {"text": text, "tuples": [{"aspect": "pizza", "opinion": "cold", "sentiment": "negative"}]}
    assert [len(example.gold) for example in make_examples(row, untrained()[1], LabelReport())] == [0, 1]


def test_two_sentiments_go_to_two_occurrences(untrained):
    tuples = [{"aspect": "pizza", "sentiment": sentiment} for sentiment in ("positive", "negative")]
    row = {"text": "The pizza was great. Next day the pizza was cold.", "tuples": tuples}
    examples = make_examples(row, untrained(task="uabsa")[1], LabelReport())
    assert [[one.sentiment for one in example.gold] for example in examples] == [["positive"], ["negative"]]
