import json

import pandas
import pytest
from datasets import Dataset

from absa_hf import AbsaError, load_data
from absa_hf.tasks import TASKS, infer_task
from tests.support import ROOT, lessons, write_jsonl

TEXT = "Soup was cold but kind staff"
SOUP = {"aspect": "Soup", "aspect_start": 0, "aspect_end": 4}
COLD = {"opinion": "cold", "opinion_start": 9, "opinion_end": 13}
NEGATIVE, FOOD = {"sentiment": "negative"}, {"category": "food"}


def unplaced(term):
    return {name: None if name.endswith(("_start", "_end")) else value for name, value in term.items()}


def read(folder, name, content, task=None):
    (folder / name).write_text(content, "utf-8")
    return load_data(folder / name, task)["train"].to_list()


@pytest.mark.parametrize("task", TASKS)
def test_rows_come_back_unchanged_with_their_task(tmp_path, task):
    rows = lessons(task, implicit=True)
    pandas.DataFrame(rows).to_csv(tmp_path / "nested.csv", index=False)
    flat = pandas.DataFrame([{"Review": row["text"], **one} for row in rows for one in row["tuples"] or [{}]])
    flat.to_csv(tmp_path / "flat.csv", sep=";")
    flat.to_excel(tmp_path / "flat.xlsx")
    write_jsonl(tmp_path / "rows.jsonl", rows)
    for source in (*tmp_path.iterdir(), rows, Dataset.from_list(rows), flat):
        loaded = load_data(source)["train"].to_list()
        assert loaded == rows and infer_task(loaded).name == task


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", f"{TEXT}####[([0], [2], 'NEG')]", SOUP | COLD | NEGATIVE),
        ("a.txt", f"{TEXT}####[([0], [2])]\r\n\r\n", SOUP | COLD),
        ("a.txt", f"{TEXT}####[([0], 'neg')]", SOUP | NEGATIVE),
        ("a.txt", f"{TEXT}####[([-1], [2], 'NEG')]####Home", dict.fromkeys(SOUP) | COLD | NEGATIVE),
        ("a.txt", f"{TEXT}####[('Soup', 'food', 'negative')]", unplaced(SOUP) | FOOD | NEGATIVE),
        (
            "a.txt",
            f"{TEXT}####[['NULL', 'food', 'negative', 'cold']]",
            dict.fromkeys(SOUP) | unplaced(COLD) | FOOD | NEGATIVE,
        ),
        ("a.tsv", f"{TEXT}\t0,1 food 0 2,3", SOUP | COLD | FOOD | NEGATIVE),
        ("a.tsv", f"Sentence\tAspect Term\tPolarity\tOpinion\n{TEXT}\t soup \tNegative\t", unplaced(SOUP) | NEGATIVE),
        (
            "a.jsonl",
            json.dumps({"text": TEXT, "tuples": [SOUP | NEGATIVE | {"aspect_start": 1, "aspect_end": 5}]}),
            SOUP | NEGATIVE,
        ),
        (
            "a.jsonl",
            json.dumps({"text": TEXT, "tuples": [{"aspect_start": 0, "aspect_end": 4} | NEGATIVE]}),
            SOUP | NEGATIVE,
        ),
        (
            "a.xml",
            f'<sentences><sentence id="1"><text>{TEXT}</text><aspectTerms><aspectTerm term="Soup" polarity="negative" '
            'from="0" to="4"/><aspectTerm term="staff" polarity="conflict" from="23" to="28"/>'
            "</aspectTerms></sentence></sentences>",
            SOUP | NEGATIVE,
        ),
        (
            "a.xml",
            f'<Reviews><sentence id="1"><text>{TEXT}</text><Opinions><Opinion target="NULL" category="food" '
            'polarity="negative" from="0" to="0"/></Opinions></sentence></Reviews>',
            dict.fromkeys(SOUP) | FOOD | NEGATIVE,
        ),
    ],
)
def test_each_format(tmp_path, name, content, expected):
    assert read(tmp_path, name, content) == [{"text": TEXT, "tuples": [expected]}]


def test_a_label_studio_export(tmp_path):
    def region(name, start, end, control, **value):
        value |= {"start": start, "end": end, "text": TEXT[start:end]}
        return {"id": name, "from_name": control, "to_name": "text", "type": next(iter(value)), "value": value}

    results = [
        region("a", 0, 4, "term", labels=["aspect"]),
        region("o", 8, 13, "term", labels=["opinion"]),
        region("o", 8, 13, "sentiment", choices=["Negative"]),
        region("k", 18, 22, "term", labels=["opinion"]),
        region("k", 18, 22, "sentiment", choices=["positive"]),
        {"type": "relation", "from_id": "o", "to_id": "a", "direction": "right"},
    ]
    tasks = [
        {"data": {"text": TEXT}, "annotations": [{"result": results}, {"result": [], "was_cancelled": True}]},
        {"data": {"text": "Not labelled yet"}, "annotations": []},
        {"data": {"text": "No opinion"}, "annotations": [{"result": []}]},
    ]
    kind = dict.fromkeys(SOUP) | {"opinion": "kind", "opinion_start": 18, "opinion_end": 22, "sentiment": "positive"}
    assert read(tmp_path, "export.json", json.dumps(tasks)) == [
        {"text": TEXT, "tuples": [SOUP | COLD | NEGATIVE, kind]},
        {"text": "No opinion", "tuples": []},
    ]


def test_the_semeval_files_load_with_each_term_equal_to_its_slice(data_folder):
    paths = list(data_folder.glob("howardhsu/**/*.xml*"))
    assert len(paths) == 6
    for path in paths:
        rows = load_data(path)["train"].to_list()
        assert infer_task(rows).name == ("tasd" if "16" in path.parts else "uabsa")
        terms = [(row["text"], one) for row in rows for one in row["tuples"] if one["aspect"]]
        assert len(terms) > 600
        assert all(text[one["aspect_start"] : one["aspect_end"]] == one["aspect"] for text, one in terms)


def test_all_wrong_labels_are_reported_at_once(tmp_path):
    (tmp_path / "train.csv").write_text(
        f"text,aspect,sentiment\n{TEXT},bread,good\n{TEXT},staff,POS\n,staff,POS\n{TEXT},soup,"
    )
    (tmp_path / "dev.txt").write_text(f"{TEXT}####[([9], 'POS')]\n{TEXT}####[([0], 'POS')\n")
    with pytest.raises(AbsaError) as caught:
        load_data(tmp_path)
    message = str(caught.value)
    assert message.count("\n") == 5
    for part in (
        "train.csv, row 2: the aspect 'bread' is not in its text, and the sentiment 'good' is not one of",
        "train.csv, row 4: it has labels but no text",
        "train.csv, row 5: the sentiment is missing",
        "dev.txt, line 1: cannot be read (the aspect has an index beyond",
        "dev.txt, line 2: cannot be read",
    ):
        assert part in message


def test_a_folder_gives_its_splits(tmp_path):
    for name in ("shop_train.jsonl", "dev.jsonl", "Test.jsonl", "notes.jsonl"):
        write_jsonl(tmp_path / name, lessons())
    assert load_data(tmp_path).keys() == {"train", "validation", "test"}
    write_jsonl(tmp_path / "valid.jsonl", lessons())
    with pytest.raises(AbsaError, match="two files for one split"):
        load_data(tmp_path)


def test_a_named_task_keeps_only_its_elements():
    assert load_data(lessons("acos"), "aope")["train"].to_list() == lessons("aope")
    assert infer_task(load_data(ROOT / "examples/labelled.csv", "uabsa")["train"]).name == "uabsa"


@pytest.mark.parametrize(
    ("content", "message"),
    [("text,stars\nGood,5", "no column `tuples` or `aspect`"), ("text,aspect\nGood soup,soup", "No task has just")],
)
def test_data_that_fits_no_task(tmp_path, content, message):
    with pytest.raises(AbsaError, match=message):
        read(tmp_path, "a.csv", content)


def test_a_dataframe_from_parquet(tmp_path):
    rows = [{"text": TEXT, "tuples": [SOUP | NEGATIVE]}, {"text": "No opinion", "tuples": []}]
    pandas.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    assert load_data(pandas.read_parquet(tmp_path / "a.parquet"))["train"].to_list() == rows


def test_an_emptied_term_is_not_restored_from_its_offsets():
    with pytest.raises(AbsaError, match="the aspect is empty but has offsets"):
        load_data([{"text": TEXT, "tuples": [SOUP | NEGATIVE | {"aspect": None}]}])


def test_rows_that_differ_only_in_spaces_are_one_review(tmp_path):
    respaced = TEXT.replace(" ", "\xa0") + " "
    (row,) = read(tmp_path, "a.csv", f"text,aspect,sentiment\n{TEXT},Soup,NEG\n{respaced},staff,POS")
    assert [one["aspect"] for one in row["tuples"]] == ["Soup", "staff"]
