"""`absa evaluate`."""

import json
from argparse import Namespace
from pathlib import Path

from absa_hf import AbsaError, load_data, score_tuples
from absa_hf.tasks import get_task, labelled_elements

from .loading import pipeline_for, quiet_libraries, with_progress


def run(arguments: Namespace) -> None:
    quiet_libraries()
    splits = load_data({"test": arguments.data} if Path(arguments.data).is_file() else arguments.data, arguments.task)
    if "test" not in splits:
        raise AbsaError(f"{arguments.data} has no test split. To score one of its files, name that file.")
    reviews, gold = list(splits["test"]["text"]), list(splits["test"]["tuples"])
    absa = pipeline_for(arguments)
    task = get_task(absa.tokenizer.task)
    if beyond := labelled_elements(one for row in gold for one in row) - set(task.elements):
        raise AbsaError(
            f"The data has labels for the {' and the '.join(sorted(beyond))}, which a model for {task.name} does not "
            "find. To score only what both have, choose it with --task."
        )
    scores = score_tuples(list(with_progress(absa, reviews, len(reviews))), gold)
    print(
        json.dumps(scores) if arguments.json else "\n".join(f"{name:<10}{value:6.2f}" for name, value in scores.items())
    )
