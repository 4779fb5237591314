import pytest

from absa_hf import AbsaError, score_tuples


def aspect(start, sentiment="positive", text="soup"):
    end = None if start is None else start + len(text)
    return {"aspect": text, "aspect_start": start, "aspect_end": end, "sentiment": sentiment}


def test_scores_are_micro_averaged():
    gold = [[aspect(0), aspect(10), aspect(20)], [aspect(0)], []]
    predictions = [[aspect(0) | {"score": 0.7}], [aspect(0, "negative")], [aspect(0)]]
    assert score_tuples(predictions, gold) == pytest.approx({"precision": 100 / 3, "recall": 25, "f1": 200 / 7})


def test_the_same_word_elsewhere_is_wrong_by_span_and_right_by_text():
    assert score_tuples([[aspect(10)]], [[aspect(0)]])["f1"] == 0
    assert score_tuples([[aspect(10, text="hot  soup")]], [[aspect(None, text="hot soup")]])["f1"] == 100


def test_spaces_do_not_count_by_text():
    assert score_tuples([[aspect(0, text="Raga 's ( soup )")]], [[aspect(None, text="Raga's (soup)")]])["f1"] == 100


def test_an_implicit_term_does_not_switch_to_text():
    implicit = aspect(None, text=None)
    assert score_tuples([[implicit, aspect(10)]], [[implicit, aspect(0)]])["f1"] == 50


def test_a_repeated_tuple_counts_once():
    assert score_tuples([[aspect(0)] * 3], [[aspect(0)] * 2])["f1"] == 100


def test_only_the_elements_of_the_gold_count():
    predictions = [[aspect(0) | {"opinion": word, "opinion_start": 9, "opinion_end": 12} for word in ("hot", "big")]]
    assert score_tuples(predictions, [[aspect(0)]])["f1"] == 100


def test_nothing_scores_zero_and_unequal_lengths_are_refused():
    assert score_tuples([[]], [[]]) == {"precision": 0, "recall": 0, "f1": 0}
    with pytest.raises(AbsaError, match="1 texts"):
        score_tuples([[]], [[], []])
