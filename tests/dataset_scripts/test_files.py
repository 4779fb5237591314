import csv
import io

import openpyxl
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from absa_hf import AbsaError
from absa_hf.dataset_scripts.files import file_records, read_table
from absa_hf.dataset_scripts.table import Table
from absa_hf.dataset_scripts.text import decode
from tests.support import HARD_INPUTS

RECORDS = [{"id": "007", "review": 'Café, "good"; truly'}, {"id": "NA", "review": "Two\nlines"}]
CLEAN = 'id,review\n007,"Café, ""good""; truly"\nNA,"Two\nlines"\n'


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(folder / name)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        'id;review\r\n007;"Café, ""good""; truly"\r\n\r\n;\r\nNA;"Two\nlines"',
        'sep=|\nid|review\n007|"Café, ""good""; truly"\nNA|"Two\nlines"',
        'id, review\n007, "Café, ""good""; truly"\nNA, "Two\nlines"',
        "Customer reviews\n\n" + CLEAN,
        "Exported,Monday\nShop,Leeds\n\n" + CLEAN,
        'id,review,\n007,"Café, ""good""; truly",\nNA,"Two\nlines",\n',
    ],
)
def test_a_csv_as_people_save_it(tmp_path, content):
    table = read(tmp_path, "reviews.CSV", content)
    assert list(table.records.values()) == RECORDS
    assert table.review_column() == table.review_column("Review") == "review"


def test_xlsx_parquet_and_json(tmp_path):
    frame = pandas.DataFrame(RECORDS)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.json", orient="records", indent=2)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    workbook = openpyxl.Workbook()
    for row in (["Notes"], ["Made on Monday"]):
        workbook.active.append(row)
    sheet = workbook.create_sheet()
    for row in (["A title"], [], list(frame), *frame.values.tolist()):
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    for path in tmp_path.iterdir():
        assert list(read_table(path).records.values()) == RECORDS


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("first", ["The soup was cold", '"Cold soup.\nRude staff."'])
def test_a_row_that_says_feedback_is_not_the_header(tmp_path, gap, first):
    rows = ["type,message", f"complaint,{first}", "feedback,Great pizza here", "complaint,A rude waiter"]
    table = read(tmp_path, "a.csv", gap.join(rows))
    assert (table.review_column(), len(table.records)) == ("message", 3)


def test_a_single_column_as_pandas_writes_it(tmp_path):
    reviews = ["Good soup", "Nice place; slow service", "", "Cheap, too", "Fine"]
    table = read(tmp_path, "a.csv", pandas.DataFrame({"message": reviews}).to_csv(index=False))
    assert [record["message"] for record in table.records.values()] == reviews


def test_commas_under_a_single_heading_are_text(tmp_path):
    table = read(tmp_path, "a.csv", "review\nGood soup, bad bread\nNice, warm\nFine")
    assert [record["review"] for record in table.records.values()] == ["Good soup, bad bread", "Nice, warm", "Fine"]


def test_a_review_that_says_feedback_is_not_a_header(tmp_path):
    table = read(tmp_path, "a.csv", "review\nGood,feedback\nNice lid\nFine")
    assert [record["review"] for record in table.records.values()] == ["Good,feedback", "Nice lid", "Fine"]


def test_what_comes_late_in_a_long_file_still_counts(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"id,text,\n" + b"1,,\n" * 3000 + "2,Café is good,note\n".encode("cp1252"))
    sample = Table.sample("a.csv", file_records(tmp_path / "a.csv"))
    assert len(sample.records) < 300 and sample.review_column() == "text"
    assert sample.records[3002] == {"id": "2", "text": "Café is good", "column 3": "note"}


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["id", "text"], [7, "=1+1 is slow"], [8, "Two_x000D_\nlines", "aside"]):
        workbook.active.append(row)
    workbook.active["A2"].number_format = "000"
    workbook.save(tmp_path / "a.xlsx")
    assert list(read_table(tmp_path / "a.xlsx").records.values()) == [
        {"id": "007", "text": "=1+1 is slow", "column 3": None},
        {"id": 8, "text": "Two\r\nlines", "column 3": "aside"},
    ]


def test_excels_unicode_text_is_a_table(tmp_path):
    content = 'id\treview\r\n007\t"Café, ""good""; truly"\r\nNA\t"Two\nlines"\r\n'.encode("utf-16")
    assert list(read(tmp_path, "a.txt", content).records.values()) == RECORDS


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("Customer reviews,,Exported today\n\nProduct,Stars,Review\nEcho,5,{}\nDot,1,{}", "Review"),
        ("Customer reviews\n\nReview\n{}\n{}", "Review"),
        ("Customer reviews\nReview,Notes\n{},\n{},", "Review"),
        ("Product,Stars,Review Text,\nEcho,five,{},seen\nDot,one,{},seen", "Review Text"),
        ("Reviews\n\nid,Review Text,stars\n1,{},5\n2,{},1", "Review Text"),
        ("Reviews\n\nid,text,reply\n1,{}\n2,{}", "text"),
        ("Reviews\nid,message\n1,{}\n2,{}", "message"),
        ("Message,Feedback\n{},Positive\n{},Negative", "Message"),
        ("review_description,reply_text\n{},Thanks\n{},Sorry", "review_description"),
    ],
)
def test_the_header_and_the_review_column_are_found(tmp_path, content, column):
    reviews = ["Love the warm sound", "The lid broke"]
    table = read(tmp_path, "a.csv", content.format(*reviews))
    assert (table.review_column(), [record[column] for record in table.records.values()]) == (column, reviews)


def test_two_stray_quotes_do_not_join_rows(tmp_path):
    assert len(read(tmp_path, "a.tsv", 'id\ttext\n1\t"Best ever\n2\tLid broke\n3\tOnly 7"').records) == 3


def test_stray_quotes_in_a_tsv_are_text(tmp_path):
    table = read(tmp_path, "a.tsv", 'id\ttext\n1\t"Great" sound\n2\t"Never closed\n3\tFine')
    assert [record["text"] for record in table.records.values()] == ['"Great" sound', '"Never closed', "Fine"]


def test_only_a_line_end_ends_a_line(tmp_path):
    assert list(read(tmp_path, "a.txt", "a\u2028b\x0cc\r\n\rd").records.values()) == [
        {"text": text} for text in ("a\u2028b\x0cc", "", "d")
    ]


def test_repeated_and_missing_headings_lose_no_column(tmp_path):
    assert read(tmp_path, "a.csv", ",a,a,text\n0,1,2,Good").records[2] == {
        "column 1": "0",
        "a": "1",
        "a (3)": "2",
        "text": "Good",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'id,text\n1,"Never closed\n2,Fine\n', "line 2: a quotation mark"),
        ("a.csv", "id,text\n1,Good\n2,Bad, very\n3,Fine", "line 3: 3 cells under a header of 2"),
        ("a.csv", "id,text\n1,Good, so\n2,Bad, very\n3,Fine, then", "line 2: 3 cells under a header of 2"),
        ("a.csv", "id,pros,cons\n1,very good sound,a very weak lid", "could be in 'pros', 'cons'"),
        ("a.csv", "1,The soup was very good.\n2,The bread was stale.", "seems to have no header"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "line 2: this is not valid JSON"),
        ("a.csv", "Love it\nThe sound is great\nThe lid broke", "seems to have no header"),
        ("a.jsonl", '{"text": "a"}\n5', "row 2: expected one object"),
        ("a.xlsx", "id,text", "not an xlsx workbook"),
        ("a.parquet", "id,text", "not a Parquet file"),
        ("a.csv", "text\nIt wasn’t fresh\n".encode() + "Café ok".encode("cp1252"), "fresh..Caf' and ' ok'"),
        ("a.txt", "Crème brûlée\nIt wasn’t".encode()[:-2], "UTF-8, except for a character"),
        ("a.pdf", "", "the formats are"),
        ("a.csv", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x81\x8d\xd8", "not text"),
    ],
)
def test_an_ambiguous_or_broken_file_gets_a_message(tmp_path, name, content, message):
    with pytest.raises(AbsaError, match=message):
        read(tmp_path, name, content).review_column()


def test_the_review_column_of_a_real_export(data_folder):
    table = read_table(next(data_folder.rglob("amazon_alexa.tsv")))
    assert (len(table.records), table.review_column()) == (3150, "verified_reviews")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_hard_input_is_decoded_as_it_was_written(encoding):
    for text in (case["text"] for case in HARD_INPUTS if "\0" not in case["text"]):
        if encoding != "cp1252" or text.encode(encoding, "ignore").decode(encoding) == text:
            assert decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize("text", ["The CAFÉ’S soup", "“Nice café…”", "“IRMÔ, “IRMÃ”"])
def test_windows_1252_that_partly_passes_for_utf_8(text):
    assert decode(f"Café: {text}".encode("cp1252"), "file") == f"Café: {text}"


@settings(max_examples=150)
@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from(',;"|\n\t ')), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path, reviews, separator):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([["id", "text"], *enumerate(reviews)])
    assert [record["text"] for record in read(tmp_path, "a.csv", content.getvalue()).records.values()] == reviews
