"""The exports of labelling tools: SemEval's XML and Label Studio's JSON."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from ..errors import AbsaError
from ..schema import Row, TupleDict


def semeval_sentences(data: bytes, name: str) -> Iterator[tuple[str, ElementTree.Element]]:
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError) as error:
        raise AbsaError(f"{name} is not well-formed XML: {error}.") from error
    for number, sentence in enumerate(root.iterfind(".//{*}sentence"), 1):
        # SemEval 2016 left these unlabelled, which does not mean that they hold no opinion.
        if sentence.get("OutOfScope", "").casefold() != "true":
            yield f"{name}, sentence {sentence.get('id', number)}", sentence


def semeval_row(sentence: ElementTree.Element) -> Row:
    """2014's `aspectTerm`s, or 2016's `Opinion`s. 2014's categories belong to no term, and are not read."""
    tuples = []
    for label in (*sentence.iterfind(".//{*}aspectTerm"), *sentence.iterfind(".//{*}Opinion")):
        one = {"aspect": label.get("term", label.get("target")), "sentiment": label.get("polarity")}
        one |= {"aspect_start": label.get("from"), "aspect_end": label.get("to")}
        tuples.append(one | ({"category": label.get("category")} if "category" in label.attrib else {}))
    return {"text": sentence.findtext("{*}text"), "tuples": tuples}


def label_studio_row(task: dict[str, Any]) -> Row | None:
    """A task's latest annotation, or `None` if it has none.

    A span is labelled `aspect` or `opinion`, or with a sentiment, which makes it an aspect too. A relation joins an
    aspect to an opinion. A sentiment or a category is a choice on a span, and a sentiment may also label a relation.
    """
    done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    if not done:
        return None
    regions: dict[str, TupleDict] = {}
    results = done[-1]["result"]
    for result in results:
        value = result.get("value", {})
        if "start" in value:
            region = regions.setdefault(result["id"], {})
            if value.get("labels"):
                region |= _span(value)
            elif value.get("choices"):
                region["category" if "categor" in result["from_name"].casefold() else "sentiment"] = value["choices"][0]
    tuples, joined = [], set()
    for relation in (result for result in results if result["type"] == "relation"):
        one, other = regions[relation["from_id"]], regions[relation["to_id"]]
        if ("aspect" in one) == ("aspect" in other):
            raise AbsaError("a relation must join an aspect to an opinion.")
        aspect, opinion = (one, other) if "aspect" in one else (other, one)
        tuples.append(aspect | opinion | ({"sentiment": relation["labels"][0]} if relation.get("labels") else {}))
        joined |= {relation["from_id"], relation["to_id"]}
    tuples += [region for name, region in regions.items() if name not in joined]
    data = task["data"]
    return {"text": data["text"] if "text" in data or len(data) != 1 else next(iter(data.values())), "tuples": tuples}


def _span(value: dict[str, Any]) -> TupleDict:
    label = value["labels"][0]
    term = "opinion" if label.casefold() == "opinion" else "aspect"
    fields = {term: value["text"], f"{term}_start": value["start"], f"{term}_end": value["end"]}
    return fields if label.casefold() == term else fields | {"sentiment": label}
