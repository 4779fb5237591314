"""Which rows are trained on, and which choose the checkpoint."""

import random
from collections.abc import Iterable, Mapping

from ..errors import AbsaError, logger
from ..schema import Row

_HELD_OUT_SHARE = 0.15
# With fewer texts than this, all are needed for learning, and a share of them could choose nothing.
_FEWEST_TO_SPLIT = 30
_MOST_HELD_OUT = 300
# A given validation split is topped up if it is this small beside the training split, as TASD's are.
_TOO_SMALL_SHARE = 0.02


def training_splits(splits: Mapping[str, Iterable[Row]], seed: int) -> tuple[list[Row], list[Row]]:
    """Training and validation rows. Where there is no real validation split, some training texts are held out."""
    if "train" not in splits:
        raise AbsaError(f"The data has no train split, only {', '.join(splits)}.")
    train, validation = list(splits["train"]), list(splits.get("validation", []))
    texts = list(dict.fromkeys(row["text"] for row in train))
    if len(texts) < _FEWEST_TO_SPLIT or len(validation) >= min(_TOO_SMALL_SHARE * len(train), _MOST_HELD_OUT):
        return train, validation
    held = set(random.Random(seed).sample(texts, min(round(_HELD_OUT_SHARE * len(texts)), _MOST_HELD_OUT)))
    logger.warning(
        f"Holding out {len(held)} of the {len(texts)} training texts, to choose the checkpoint and threshold."
    )
    return [row for row in train if row["text"] not in held], validation + [row for row in train if row["text"] in held]
