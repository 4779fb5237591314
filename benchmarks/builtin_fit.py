"""A model's scores and threshold, fitted on the validation splits."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import torch
from builtin_data import plain_sentences
from builtin_score import comparable, rightness
from cells import ASTE

import absa_hf
from absa_hf.hardware import fast_dtype
from absa_hf.pipelines.extraction import Extractor
from absa_hf.schema import TupleDict

# Scores are fitted on the tuples whose verdict is above this, since nobody sees the others.
LEAST_VERDICT = 0.2


def fit_scores(model: Any, tokenizer: Any, domains: Sequence[str], most_invented: float) -> None:
    """Set the line that makes scores probabilities, and the threshold with the best mean F1 of ASTE and DMASTE.

    That threshold gives a tuple to at most `most_invented` of the validation sentences with no opinion.
    """
    splits = {name: absa_hf.load_benchmark(name)["validation"] for name in (*ASTE, *domains)}
    texts = {name: list(split["text"]) for name, split in splits.items()} | {"plain": plain_sentences("validation")}
    gold = {name: list(split["tuples"]) for name, split in splits.items()}
    extractor = Extractor(model.eval(), tokenizer, fast_dtype())
    findings = {name: extractor.review_findings(reviews) for name, reviews in texts.items()}

    def found(name: str, threshold: float) -> list[list[TupleDict]]:
        reviews = zip(texts[name], findings[name], strict=True)
        return comparable(name, [tokenizer.to_dicts(*review, threshold) for review in reviews])

    merits = {}
    for threshold in (step / 20 for step in range(4, 20)):
        f1 = {name: absa_hf.score_tuples(found(name, threshold), gold[name])["f1"] for name in splits}
        means = [fmean(f1[name] for name in family) for family in (ASTE, domains)]
        invented = fmean(map(bool, found("plain", threshold)))
        print(f"Verdict {threshold:.2f}: ASTE {means[0]:.2f}, DMASTE {means[1]:.2f}, invented {invented:.1%}")
        merits[threshold] = (-max(invented, most_invented), fmean(means))
    outcomes = [one for name in splits for one in rightness(found(name, LEAST_VERDICT), gold[name])]
    model.config.score_slope, model.config.score_shift = logistic_line(outcomes)
    model.config.threshold = math.floor(100 * model.config.score(max(merits, key=merits.__getitem__))) / 100


def logistic_line(outcomes: Sequence[tuple[float, bool]]) -> tuple[float, float]:
    """Platt scaling: the slope and shift on the scores' log-odds that best predict which tuples are right."""
    scores, rights = torch.tensor(outcomes, dtype=torch.float64).T
    line = torch.tensor([1.0, 0.0], dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([line], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Any:
        optimizer.zero_grad()
        value = torch.nn.functional.binary_cross_entropy_with_logits(line[0] * scores.logit(1e-6) + line[1], rights)
        value.backward()
        return value

    optimizer.step(loss)
    return round(line[0].item(), 3), round(line[1].item(), 3)
