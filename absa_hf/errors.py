"""The error that the package raises for a mistake its user can put right."""


class AbsaError(ValueError):
    """Bad input, data or settings. The message names the cause and, where there is one, the remedy."""
