"""`absa train`."""

import sys
from argparse import Namespace

from absa_hf import train

from .loading import quiet_libraries


def run(arguments: Namespace) -> None:
    quiet_libraries()
    absa = train(
        arguments.data,
        arguments.output,
        arguments.model,
        recipe=arguments.recipe,
        backbone=arguments.backbone,
        task=arguments.task,
        epochs=arguments.epochs,
        seed=arguments.seed,
        negatives=arguments.negatives,
        push_to_hub=arguments.push_to_hub,
        settings=dict(arguments.settings),
    )
    config = absa.model.config
    scores = config.training_run.get("validation")
    judged = (
        f"Validation F1 {scores['f1']:.2f} at threshold {config.threshold}" if scores else "Too little data to validate"
    )
    print(f"{judged}. The model is in {arguments.output}.", file=sys.stderr)
