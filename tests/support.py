"""Model-written sentences with model-written labels, and the checks that many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

from absa_hf.schema import SENTIMENTS
from absa_hf.tasks import TASKS

ROOT = Path(__file__).parent.parent
ABSA = Path(sys.executable).with_name("absa")
HARD_INPUTS = [json.loads(line) for line in (ROOT / "tests/hard_inputs.jsonl").read_text("utf-8").split("\n") if line]
CATEGORIES = ["FOOD#QUALITY", "FOOD#QUALITY_CONTROL", "SERVICE"]

# Each tuple is a category, an aspect, an opinion and a sentiment.
LESSONS = {
    "The soup was cold but the waiter was very kind.": [
        ("FOOD#QUALITY", "soup", "cold", "negative"),
        ("SERVICE", "waiter", "very kind", "positive"),
    ],
    "Fresh and crisp jalapeño poppers!": [
        ("FOOD#QUALITY", "jalapeño poppers", "Fresh", "positive"),
        ("FOOD#QUALITY_CONTROL", "jalapeño poppers", "crisp", "positive"),
    ],
    "Our bread wasn't special.": [("FOOD#QUALITY", "bread", "wasn't special", "neutral")],
    "We came on a Tuesday.": [],
}
IMPLICIT_LESSONS = {
    "Far too slow.": [("SERVICE", None, "slow", "negative")],
    "The manager ignored us.": [("SERVICE", "manager", None, "negative")],
}


def lessons(task="aste", implicit=False, source=None):
    """Rows for a task, with offsets."""
    rows = []
    for text, quads in (source or LESSONS | (IMPLICIT_LESSONS if implicit else {})).items():
        tuples = []
        for quad in quads:
            elements, one = dict(zip(("category", "aspect", "opinion", "sentiment"), quad, strict=True)), {}
            for name in TASKS[task].elements:
                one[name] = term = elements[name]
                if name in TASKS[task].terms:
                    one[f"{name}_start"] = term and text.index(term)
                    one[f"{name}_end"] = term and text.index(term) + len(term)
            if one not in tuples:
                tuples.append(one)
        rows.append({"text": text, "tuples": tuples})
    return rows


def texts(rows):
    return [row["text"] for row in rows]


def unscored(tuples):
    """A list of tuples in a form that compares without regard to order and scores."""
    return sorted(json.dumps({k: v for k, v in one.items() if k != "score"}, sort_keys=True) for one in tuples)


def assert_valid(text, tuples, task="aste"):
    task = TASKS[task]
    for one in tuples:
        assert set(one) == {*task.elements, *(f"{t}_{end}" for t in task.terms for end in ("start", "end")), "score"}
        assert type(one["score"]) is float and 0 <= one["score"] <= 1
        assert one.get("sentiment", "neutral") in SENTIMENTS
        assert one.get("category", CATEGORIES[0]) in CATEGORIES
        for term in task.terms:
            start, end = one[f"{term}_start"], one[f"{term}_end"]
            if one[term] is None:
                assert start is None and end is None
            else:
                assert type(start) is int and 0 <= start < end <= len(text)
                assert text[start:end] == one[term]


def assert_same(found, expected, tolerance=1e-4):
    """Lists of reviews' tuples are equal, with scores within a tolerance."""
    assert [unscored(tuples) for tuples in found] == [unscored(tuples) for tuples in expected]
    for tuples, others in zip(found, expected, strict=True):
        assert all(abs(one["score"] - other["score"]) < tolerance for one, other in zip(tuples, others, strict=True))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run(*command, env=None, **options):
    """Run a program, and return what it printed. It must succeed."""
    done = subprocess.run(
        [str(part) for part in command], env=os.environ | (env or {}), capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def python(code, *arguments, **options):
    return run(sys.executable, "-c", code, *arguments, **options)
