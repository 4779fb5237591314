"""How the package speaks up: one error for a mistake that its user can put right, and one logger."""

from transformers.utils import logging

# Below transformers' logger, so that `transformers.logging` sets its verbosity too.
logger = logging.get_logger("transformers.absa_hf")


class AbsaError(ValueError):
    """Bad input, data or settings. The message names the cause and, where there is one, the remedy."""
