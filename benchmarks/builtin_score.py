"""Score the built-in model, or the `left-out` stage of its training on the domain that this has not seen.

    python benchmarks/builtin_score.py [CHECKPOINT] [--no-test]

Writes a result file for each benchmark and, for the built-in model, benchmarks/builtin/figures.json.
"""

import argparse
import json
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

from builtin_data import DMASTE, FOLDER, HARD_INPUTS, LEFT_OUT, lines, plain_sentences
from cells import ASTE
from result_files import Found, score_test, score_validation, with_terms, write_result
from transformers import pipeline

import absa_hf
from absa_hf.schema import Row, TupleDict


def comparable(benchmark: str, found: Found) -> Found:
    """ASTE does not label implicit aspects, so there those cannot be judged."""
    return [[one for one in row if one["aspect"] or benchmark not in ASTE] for row in found]


def rightness(found: Found, gold: Sequence[Sequence[TupleDict]]) -> list[tuple[float, bool]]:
    """Each tuple's score, and whether it is right."""
    rows = zip(found, gold, strict=True)
    return [(one["score"], absa_hf.score_tuples([[one]], [labels])["f1"] > 0) for row, labels in rows for one in row]


def calibration_error(outcomes: Sequence[tuple[float, bool]], bins: int = 10) -> float:
    gaps = [0.0] * bins
    for score, is_right in outcomes:
        gaps[min(int(score * bins), bins - 1)] += score - is_right
    return sum(map(abs, gaps)) / len(outcomes)


def expectations_met(case: Row, found: Sequence[TupleDict]) -> list[bool]:
    """For each tuple that a hard input expects, whether it was found. Expecting nothing counts as one expectation."""

    def fits(expected: TupleDict, one: TupleDict) -> bool:
        shorter, longer = sorted((expected["aspect"] or "", one["aspect"] or ""), key=len)
        return expected["sentiment"] == one["sentiment"] and (shorter in longer if shorter else not longer)

    return [any(fits(expected, one) for one in found) for expected in case["expect"]] or [not found]


def _predict(absa: absa_hf.AbsaPipeline, benchmark: str, texts: Sequence[str]) -> Found:
    return comparable(benchmark, absa(texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", nargs="?", default=absa_hf.BUILTIN_MODEL)
    parser.add_argument("--no-test", action="store_true")
    arguments = parser.parse_args()
    absa = pipeline("absa", model=arguments.checkpoint)
    run = absa.model.config.training_run
    left_out = run["stage"] == "left-out"
    command = f"python benchmarks/builtin_train.py runs/builtin --until {run['stage']}"
    facts = {"model": "seq2path", "variant": "left-out" if left_out else "builtin", "command": command}
    facts |= {"seed": run["seed"], "train_minutes": run["minutes"]}
    outcomes = {}
    for name in [LEFT_OUT] if left_out else [*ASTE, *DMASTE]:
        predict = partial(_predict, absa, name)
        validation = score_validation(name, predict, run["seed"])
        print(f"{name}: validation {validation['f1']:.2f}")
        if not arguments.no_test:
            result = score_test(name, predict)
            print(f"{name}: test {result['test']['f1']:.2f}")
            write_result(facts | {"benchmark": name, "validation": validation} | result)
            test = absa_hf.load_benchmark(name)["test"]
            outcomes[name] = rightness(with_terms(result["predictions"], test["text"]), test["tuples"])
    if left_out or arguments.no_test:
        return

    cases = [case for case in lines(HARD_INPUTS) if "expect" in case]
    met = [
        one
        for pair in zip(cases, absa([case["text"] for case in cases]), strict=True)
        for one in expectations_met(*pair)
    ]
    invented = list(zip(lines(FOLDER / "plain_test.jsonl"), map(bool, absa(plain_sentences("test"))), strict=True))
    families = {"all": (*ASTE, *DMASTE), "aste": ASTE, "dmaste": DMASTE}
    figures: dict[str, Any] = {
        "calibration_error": {
            family: round(calibration_error([one for name in names for one in outcomes[name]]), 3)
            for family, names in families.items()
        },
        "invented_percent": {
            "all": round(100 * fmean(has for _, has in invented), 1),
            "real": round(100 * fmean(has for line, has in invented if line["source"] != "written"), 1),
        },
        "hard_inputs": {"met": sum(met), "expected": len(met)},
    }
    print(figures)
    (FOLDER / "figures.json").write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
