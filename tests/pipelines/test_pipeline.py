from itertools import count, islice

import datasets
import numpy
import pandas
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

from absa_hf import AbsaError
from tests.support import HARD_INPUTS, assert_same, assert_valid, lessons, texts

REVIEWS = texts(lessons())
WORDS = st.sampled_from([*" ".join(REVIEWS).split(), "<br>", "&amp;", "\n"])


@pytest.mark.parametrize(
    "container",
    [
        list,
        tuple,
        numpy.array,
        lambda x: pandas.Series(x, index=[9, 3, 5, 1]),
        lambda x: datasets.Dataset.from_dict({"text": x})["text"],
    ],
)
def test_a_sequence_gives_a_list_in_its_order(absa, container):
    found = absa(container(REVIEWS))
    assert type(found) is list
    assert_same(found, [absa(review) for review in REVIEWS])


def test_blank_and_missing_reviews_give_nothing_and_end_nothing(absa):
    blanks = ["", " \n", None, float("nan"), pandas.NA, "!!!"]
    assert absa([]) == [] and all(absa(blank) == [] for blank in blanks)
    assert absa([*blanks, REVIEWS[0]]) == [[]] * len(blanks) + [absa(REVIEWS[0])]


def test_a_generator_is_read_lazily(absa):
    read = count()
    found = absa(REVIEWS[0] for _ in read)
    assert next(read) == 0
    assert_same(list(islice(found, 2)), [absa(REVIEWS[0])] * 2)
    assert next(read) < 1000


def test_a_generator_gives_its_results_up_to_a_bad_review(absa):
    found = absa(iter([REVIEWS[0], 7]))
    assert next(found) == absa(REVIEWS[0])
    with pytest.raises(TypeError, match="position 1"):
        next(found)


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        (["Good", 5], TypeError, "position 1 is of type int"),
        ([["Good"]], TypeError, "position 0 is of type list"),
        (b"Good", TypeError, "bytes"),
        ({"text": "Good"}, TypeError, "not a dict"),
        (pandas.DataFrame({"text": ["Good"]}), TypeError, "not a DataFrame"),
        (["Good", "a" * 1_000_001], AbsaError, "position 1 has 1,000,001 characters"),
    ],
)
def test_bad_input_is_named(absa, inputs, error, message):
    with pytest.raises(error, match=message):
        absa(inputs)


@pytest.mark.parametrize("option", [{"threshold": 1.5}, {"threshold": float("nan")}, {"batch_size": 0}])
def test_a_bad_option_is_refused(absa, option):
    with pytest.raises(AbsaError, match=next(iter(option))):
        absa("Good", **option)


def test_a_stock_model_is_refused(backbones):
    with pytest.raises(AbsaError, match="not an absa-hf checkpoint"):
        pipeline("absa", model=backbones["t5"])


def test_the_threshold_can_be_set_for_the_pipeline_or_a_call(absa, checkpoint):
    low, high = sorted(absa(REVIEWS[0]), key=lambda one: one["score"])
    assert absa(REVIEWS[0], threshold=low["score"]) == [high]
    strict = pipeline("absa", model=checkpoint, threshold=1.0)
    assert strict(REVIEWS[0]) == [] and len(strict(REVIEWS[0], threshold=0.5)) == 2


def test_a_long_review_loses_nothing_and_keeps_its_order(absa):
    review = "\n\n  ".join([REVIEWS[0]] * 200)
    found = absa(review)
    assert_valid(review, found)
    assert [one["aspect"] for one in found] == ["soup", "waiter"] * 200


def test_the_hard_inputs_keep_their_offsets(absa):
    reviews = [case["text"] for case in HARD_INPUTS]
    for review, found in zip(reviews, absa(reviews, threshold=0.0), strict=True):
        assert_valid(review, found)


@given(st.lists(WORDS | st.text(st.characters(), max_size=6), max_size=12), st.sampled_from(["", " ", "\u00a0 "]))
def test_offsets_hold_for_any_unicode_text(absa, parts, space):
    review = space.join(parts)
    assert_valid(review, absa(review, threshold=0.0))


@settings(max_examples=12)
@given(st.lists(st.lists(WORDS, max_size=9).map(" ".join), min_size=2, max_size=6), st.integers(2, 5), st.randoms())
def test_batching_and_order_change_nothing_in_float32(absa, reviews, batch_size, rng):
    alone = {review: absa(review, threshold=0.0, batch_size=1) for review in reviews}
    rng.shuffle(reviews)
    assert_same(absa(reviews, threshold=0.0, batch_size=batch_size), [alone[review] for review in reviews])


def test_a_key_dataset(absa):
    assert absa(KeyDataset(lessons(), "text")) == absa(texts(lessons()))


def test_a_dtype_given_to_the_model_holds(checkpoint):
    absa = pipeline("absa", model=checkpoint, model_kwargs={"dtype": torch.float32})
    assert absa.compute_dtype == torch.float32


def test_a_batch_takes_fewer_sentences_as_the_beams_grow(absa, monkeypatch):
    generate, sizes = absa.model.generate, {}

    def recording(input_ids, num_beams, **inputs):
        sizes.setdefault(num_beams, len(input_ids))
        return generate(input_ids, **inputs)

    monkeypatch.setattr(absa.model, "generate", recording)
    for beams in (6, 12):
        absa([f"Soup number {n} was cold." for n in range(100)], num_beams=beams)
    assert sizes[6] == pytest.approx(2 * sizes[12], abs=1)
