import json
import re

import pytest
import torch
from builtin_data import DMASTE, FOLDER, build_pool, plain_sentences
from builtin_fit import logistic_line
from builtin_score import calibration_error, expectations_met
from cells import ASTE
from transformers import AutoTokenizer

import absa_hf
from absa_hf.tokenization.sentences import split_sentences
from tests.support import HARD_INPUTS, ROOT


def letters(text):
    return re.sub(r"[\W_]", "", text.lower())


def spelled(sentence):
    return letters(" ".join(word.form for word in sentence.words))


def test_the_pool_has_no_sentence_that_is_scored(data_folder):
    pool = build_pool(AutoTokenizer.from_pretrained(absa_hf.BUILTIN_MODEL), DMASTE[:3], seed=0)
    pooled = {spelled(example.sentence) for example in pool.core + pool.rotating}
    splits = [absa_hf.load_benchmark(name)[split] for name in (*ASTE, *DMASTE) for split in ("validation", "test")]
    texts = [*(text for split in splits for text in split["text"]), *plain_sentences("test")]
    texts += [case["text"] for case in HARD_INPUTS]
    scored = {*map(letters, texts), *(spelled(one) for text in texts for one in split_sentences(text))}
    assert len(pool.core) > 2000 and len(pooled) > 12_000 and not pooled & scored

    home = {
        spelled(one) for text in absa_hf.load_benchmark("dmaste-home")["train"]["text"] for one in split_sentences(text)
    }
    assert max(map(len, pooled & home)) < 40  # Only stock phrases, which other domains' reviews have too.


def test_most_of_the_plain_test_sentences_are_real(data_folder):
    sentences = plain_sentences("test")
    written = (FOLDER / "plain_test.jsonl").read_text("utf-8").count('"written"')
    assert len(set(sentences)) >= 300 and written <= len(sentences) / 2


def test_calibration_error():
    assert calibration_error([(0.95, True), (1.0, False), (0.25, True), (0.25, False)]) == pytest.approx(1.45 / 4)


def test_the_fitted_line_undoes_overconfidence():
    torch.manual_seed(0)
    log_odds = 3 * torch.randn(20_000)
    rights = torch.rand(20_000) < (0.4 * log_odds - 0.5).sigmoid()
    line = logistic_line(list(zip(log_odds.sigmoid().tolist(), rights.tolist(), strict=True)))
    assert line == pytest.approx((0.4, -0.5), abs=0.05)


def test_an_implicit_aspect_meets_only_that_expectation():
    case = {"expect": [{"aspect": aspect, "sentiment": "negative"} for aspect in (None, "lid", "the lid hinge", "cup")]}
    assert expectations_met(case, [{"aspect": None, "sentiment": "negative"}]) == [True, False, False, False]
    assert expectations_met(case, [{"aspect": "the lid", "sentiment": "negative"}]) == [False, True, True, False]


def test_the_card_has_the_measured_figures():
    card, figures = (ROOT / "absa_hf/builtin/README.md").read_text(), json.loads((FOLDER / "figures.json").read_text())
    stated = [
        *map(str, figures["calibration_error"].values()),
        *(f"{x}%" for x in figures["invented_percent"].values()),
    ]
    stated.append("{met} of {expected}".format(**figures["hard_inputs"]))
    assert [figure for figure in stated if figure not in card] == []
