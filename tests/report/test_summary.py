import re
from html import unescape

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import absa_hf
from tests.support import lessons, write_jsonl


def said(aspect, opinion="good", sentiment="positive"):
    return {"aspect": aspect, "opinion": opinion, "sentiment": sentiment}


def groups(values, column="x"):
    table = absa_hf.summarize([{column: value, "tuples": [said("lid")]} for value in values], by=column.upper())
    return list(zip(table[column], table["mentions"], strict=True))


def test_counts_and_opinion_words():
    found = [
        [said("Battery", "very good"), said("battery", "Good"), said(None, "Broke", "negative")],
        [said("the batteries", "weak", "negative"), said("battery", "big"), said("this product", "okay", "neutral")],
        [],
    ]
    assert absa_hf.summarize(found).to_dict("list") == {
        "aspect": ["battery", "(product overall)"],
        "reviews": [2, 2],
        "mentions": [4, 2],
        "positive": [3, 0],
        "negative": [1, 1],
        "neutral": [0, 1],
        "praise": [["good", "big"], []],
        "complaints": [["weak"], ["broke"]],
    }


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        (["cookies", "cookies", "Cookie"], ["cookies"]),
        (["hoodies", "hoodie", "hoodie", "T-shirts", "t-shirt", "t-shirt"], ["hoodie", "t-shirt"]),
        (["café", "cafe\u0301", "ｃａｆé"], ["café"]),
        (["set up", "set-up", "setup", "setup"], ["setup"]),
        (["knife", "my knives", "glass", "glass", "glasses"], ["glass", "knife"]),
        (["Battery  Life", "battery", "lighting", "light"], ["battery", "battery life", "light", "lighting"]),
    ],
)
def test_which_spellings_count_as_one(terms, names):
    assert sorted(absa_hf.summarize([[said(term)] for term in terms])["aspect"]) == names


def test_every_source_gives_the_same_table(tmp_path):
    rows = lessons(implicit=True)
    pandas.DataFrame(rows).to_parquet(parquet := tmp_path / "found.parquet")
    expected = absa_hf.summarize([row["tuples"] for row in rows])
    for source in (
        rows,
        iter(rows),
        write_jsonl(tmp_path / "found.jsonl", rows),
        parquet,
        pandas.read_parquet(parquet),
    ):
        pandas.testing.assert_frame_equal(absa_hf.summarize(source), expected)
    assert expected["mentions"].sum() == 7
    for nothing in ([], [[]]):
        assert list(absa_hf.summarize(nothing)) == list(expected) and absa_hf.summarize(nothing).empty


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["10", 9.0, 9, None, ""], [("9", 2), ("10", 1), ("(blank)", 2)]),
        (["Oak ", "Black", "Oak", "NA"], [("Oak", 2), ("Black", 1), ("NA", 1)]),
        (["31-Jul-18", "1-Jun-18", "July 4, 2018"], [("2018-06", 1), ("2018-07", 2)]),
        (["01/02/2024", "13/02/2024"], [("2024-02", 2)]),
        (["01/02/2024", "01/13/2024 10:30"], [("2024-01", 2)]),
        (["2024-01-02T10:00:00Z", pandas.Timestamp("2023-12-31")], [("2023-12", 1), ("2024-01", 1)]),
        (["Feb 2024", "2024-02", "Jan 2024", "N/A"], [("2024-01", 1), ("2024-02", 2), ("(others)", 1)]),
        (["N/A", "5", "5", "1"], [("1", 1), ("5", 2), ("N/A", 1)]),
        (["half \ud83d"], [("half \ufffd", 1)]),
        (["1.2.3", "1.2.10"], [("1.2.3", 1), ("1.2.10", 1)]),
        (["1.2.10", "1.2.11"], [("1.2.10", 1), ("1.2.11", 1)]),
        (["2.14.10", "2.15.11"], [("2.14.10", 1), ("2.15.11", 1)]),
        (["2024.1.5"], [("2024.1.5", 1)]),
        (["31.01.24", "1.2.2024", "2024.03.01"], [("2024-01", 1), ("2024-02", 1), ("2024-03", 1)]),
    ],
)
def test_groups(values, expected):
    assert groups(values) == expected


def test_numbers_are_dates_only_in_a_column_named_so():
    values = [1706702400, 1706702400000, 45322]
    table = absa_hf.summarize([{"date": value, "tuples": [said("lid")]} for value in values], by="date")
    assert table[["date", "mentions"]].values.tolist() == [["2024-01", 3]] and len(groups(values)) == 3


def test_the_columns_name_tells_a_version_from_a_date():
    assert groups(["13.10.11"], "app version") == [("13.10.11", 1)]
    assert groups(["13.1.24"], "date") == [("2024-01", 1)]


def test_many_groups_lose_no_mention():
    assert groups([f"shop {number}" for number in range(100)])[59:] == [("shop 59", 1), ("(others)", 40)]


def test_an_ambiguous_date_is_refused():
    with pytest.raises(absa_hf.AbsaError, match="01/02/2024 could have the day or the month first"):
        groups(["01/02/2024", "03/03/2024"])


def test_tuples_without_a_sentiment_are_refused():
    with pytest.raises(absa_hf.AbsaError, match="row 0: a tuple's sentiment is None"):
        absa_hf.summarize(lessons("aope"))


def test_highlight_marks_terms():
    row = lessons()[0]
    marks = re.findall(r'title="(.*?)".*?>(.*?)</mark>', absa_hf.highlight(row["text"], row["tuples"])._repr_html_())
    assert marks == [
        ("negative aspect", "soup"),
        ("negative opinion", "cold"),
        ("positive aspect", "waiter"),
        ("positive opinion", "very kind"),
    ]


@given(st.text("<>&\"'ab 🌮", max_size=12), st.lists(st.lists(st.integers(0, 12), min_size=4, max_size=4)))
def test_highlight_keeps_the_text_as_text(text, bounds):
    tuples = [said(text[a:b], text[c:d]) | {"aspect_start": a, "opinion_start": c} for a, b, c, d in bounds]
    inner = re.sub(r"</?(?:mark|div)[^>]*>", "", absa_hf.highlight(text, tuples))
    assert "<" not in inner and unescape(inner) == text
