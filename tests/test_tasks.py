from dataclasses import replace

import pytest

from absa_hf.schema import SentimentTuple, Span
from absa_hf.tasks import TASKS

FIRST = SentimentTuple(Span(0, 2), Span(5, 7), "food", "positive", 0.8)
OVERLAPPING_ASPECT, OVERLAPPING_OPINION = {"aspect": Span(1, 3)}, {"opinion": Span(6, 7)}


@pytest.mark.parametrize(
    ("task", "change", "overlaps"),
    [
        ("aope", OVERLAPPING_ASPECT, True),
        ("aope", OVERLAPPING_OPINION, True),
        ("aope", OVERLAPPING_ASPECT | OVERLAPPING_OPINION, False),
        ("aste", {"sentiment": "negative"}, True),
        ("aste", {"aspect": Span(2, 3)}, False),
        ("uabsa", {"aspect": None, "opinion": None}, False),
        ("uabsa", OVERLAPPING_ASPECT | {"sentiment": "negative"}, True),
        ("tasd", OVERLAPPING_ASPECT, True),
        ("tasd", {"category": "price"}, False),
        ("acos", OVERLAPPING_OPINION, True),
        ("acos", OVERLAPPING_OPINION | {"category": "price"}, False),
        ("acos", OVERLAPPING_ASPECT | {"opinion": Span(8, 9)}, False),
    ],
)
def test_the_overlap_rules_of_table_9(task, change, overlaps):
    second = replace(FIRST, score=0.9, **change)
    assert TASKS[task].select([FIRST, second], 0.5) == ([FIRST] if overlaps else [FIRST, second])


def test_a_tuple_below_the_threshold_suppresses_nothing():
    second = replace(FIRST, score=0.9, **OVERLAPPING_ASPECT)
    assert TASKS["aste"].select([FIRST, second], 0.85) == [second]


def test_an_opinion_is_not_about_both_a_named_and_an_implicit_aspect():
    named = SentimentTuple(Span(0, 1), Span(1, 2), None, "positive")  # "Works" is "great".
    implicit, elsewhere = (SentimentTuple(None, span, None, "positive") for span in (Span(0, 2), Span(3, 4)))
    assert TASKS["aste"].select([named, implicit, elsewhere], 0.5) == [named, elsewhere]
    assert TASKS["aste"].select([implicit, named], 0.5) == [implicit]
