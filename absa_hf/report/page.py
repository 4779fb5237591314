"""The HTML report. Its figures are plain markup, and a script adds only the browsing of reviews."""

import base64
import hashlib
import random
from importlib.resources import files
from typing import Any

import pandas
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..schema import SENTIMENTS
from .marks import stretches
from .mentions import Predictions
from .names import OVERALL
from .summary import tally

# Beyond either limit, the page holds a sample of the reviews.
MOST_REVIEWS = 10_000
MOST_CHARACTERS = 3_000_000
MOST_ASPECTS = 300
_RANKED = 8
_COMPARED = 6
# A sample starts with this many reviews for each aspect and sentiment, and for each group, so that none is left empty.
_EXAMPLES = 3


def render_page(predictions: Predictions, title: str) -> str:
    mentions = predictions.mentions
    table = tally(mentions, ["aspect"])
    is_listed = (table.index < MOST_ASPECTS) | (table["aspect"] == OVERALL)
    named = table[table["aspect"] != OVERALL]
    praised, criticised = (named[named[one] > 0].nlargest(_RANKED, one) for one in ("positive", "negative"))
    listed = table[is_listed | table.index.isin([*praised.index, *criticised.index])]
    numbers = {aspect: number for number, aspect in enumerate(listed["aspect"])}
    shown = _sample(predictions, mentions[mentions["aspect"].isin(numbers)])

    script = (files(__package__) / "template/report.js").read_text("utf-8")
    environment = Environment(loader=PackageLoader(__package__, "template"), autoescape=True, undefined=StrictUndefined)
    environment.filters["number"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html").render(
        title=title,
        review_count=len(predictions.texts),
        with_opinion=mentions["review"].nunique(),
        totals={sentiment: int(table[sentiment].sum()) for sentiment in SENTIMENTS} | {"mentions": len(mentions)},
        overall=table[table["aspect"] == OVERALL].to_dict("records"),
        praised=praised.to_dict("records"),
        criticised=criticised.to_dict("records"),
        listed=listed.to_dict("records"),
        aspect_count=len(table),
        numbers=numbers,
        comparison=predictions.by and _comparison(predictions, list(named["aspect"][:_COMPARED])),
        reviews=[_review(predictions, review, numbers) for review in shown],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _comparison(predictions: Predictions, aspects: list[str]) -> dict[str, Any]:
    mentions, sizes = predictions.mentions, predictions.groups.value_counts()
    totals = tally(mentions, ["group"]).set_index("group").to_dict("index")
    cells = tally(mentions[mentions["aspect"].isin(aspects)], ["group", "aspect"])
    by_key = cells.set_index(["group", "aspect"]).to_dict("index")
    groups = [
        {"name": name, "size": size, "total": totals.get(name), "cells": [by_key.get((name, one)) for one in aspects]}
        for name, size in sizes.items()
    ]
    return {"column": predictions.by, "aspects": aspects, "groups": groups}


def _sample(predictions: Predictions, mentions: pandas.DataFrame) -> list[int]:
    """The reviews that fit in the page, in their own order."""
    shuffled = mentions.sample(frac=1, random_state=0)
    examples = [shuffled.groupby([key, "sentiment"], observed=True).head(_EXAMPLES) for key in ("aspect", "group")]
    others = random.Random(0).sample(range(len(predictions.texts)), len(predictions.texts))
    chosen: list[int] = []
    room = MOST_CHARACTERS
    for review in dict.fromkeys([*pandas.concat(examples)["review"], *others]):
        if len(predictions.texts[review]) <= room and len(chosen) < MOST_REVIEWS:
            chosen.append(review)
            room -= len(predictions.texts[review])
    return sorted(chosen)


def _review(predictions: Predictions, review: int, numbers: dict[str, int]) -> dict[str, Any]:
    def number(one: dict[str, Any]) -> int:
        return numbers.get(predictions.aspect_names[one.get("aspect")], -1)

    tuples = predictions.tuples[review]
    parts = [
        [part.text, part.role, part.sentiment, sorted(set(map(number, part.tuples)))] if part.role else [part.text]
        for part in stretches(predictions.texts[review], tuples)
    ]
    found = sorted({(number(one), one["sentiment"]) for one in tuples})
    return {"number": review + 1, "group": int(predictions.groups.codes[review]), "parts": parts, "found": found}
