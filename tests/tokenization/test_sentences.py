from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from absa_hf.schema import SentimentTuple, Span
from absa_hf.tokenization.sentences import WINDOW_WORDS, Sentence, split_sentences


def forms(text):
    return [" ".join(word.form for word in sentence.words) for sentence in split_sentences(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It wasn’t bad.  Good!", ["It was n't bad .", "Good !"]),
        ("Great coffee.Terrible service.", ["Great coffee .", "Terrible service ."]),
        ("Sharp display\nNoisy fan", ["Sharp display", "Noisy fan"]),
        ("The soup was\r\nrather cold", ["The soup was rather cold"]),
        ("sharp display\n\nnoisy fan", ["sharp display", "noisy fan"]),
        ("Nice<br />it isn&#39;t <b>big</b> &amp; red", ["Nice", "it is n't big & red"]),
        ("a <terrible> lid, <b but >c", ["a < terrible > lid , < b but > c"]),
        ("good\x00food\u200b see https://example.com/a?b=1", ["good food see"]),
        ("!!! ★★★", []),
    ],
)
def test_splitting(text, expected):
    assert forms(text) == expected


@settings(max_examples=300)
@given(st.lists(st.text(st.characters()) | st.sampled_from(["<br>", "&amp;", "&nGt;", "&#0;", " ", "x" * 150])))
def test_words_are_in_order_and_within_the_text(parts):
    text = "".join(parts)
    words = Sentence.whole(text).words
    assert all(0 <= word.start < word.end <= len(text) for word in words)
    assert all(one.end <= other.start for one, other in pairwise(words))


@given(st.text(st.characters(categories=["L", "N", "So", "Zs"], exclude_characters="‘’“”"), max_size=400))
def test_without_markup_no_character_is_lost_or_changed(text):
    words = Sentence.whole(text).words
    assert all(text[word.start : word.end] == word.form for word in words)
    assert "".join(word.form for word in words) == "".join(text.split())


@pytest.mark.parametrize("length", [WINDOW_WORDS, WINDOW_WORDS + 1, 128, 129, 300])
def test_exactly_one_window_answers_for_each_near_pair(length):
    windows = split_sentences("word " * length)
    assert all(len(window.words) <= WINDOW_WORDS for window in windows)
    for first in range(length):
        for last in range(first, min(first + 30, length)):
            owners = 0
            for window in windows:
                a, o = (word - window.words[0].start // len("word ") for word in (first, last))
                is_inside = a >= 0 and o < len(window.words)
                owners += is_inside and window.owns(SentimentTuple(Span(a, a + 1), Span(o, o + 1)))
            assert owners == 1


def test_table_tags_and_soft_hyphens_are_not_read():
    (sentence,) = split_sentences("<td>De\xadlicious soup</td>")
    assert sentence.words == (("Delicious", 4, 14), ("soup", 15, 19))
