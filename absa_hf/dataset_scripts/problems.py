"""Faults in labelled data, gathered so that they can be reported all at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import AbsaError


class LabelError(AbsaError):
    """Labels that are wrong. `lines` has a heading, then one line for each, with its file and row."""

    def __init__(self, problems: list[str]) -> None:
        self.lines = problems if len(problems) == 1 else [f"{len(problems)} labels need mending:", *problems]
        super().__init__("\n".join(self.lines))


class Problems:
    def __init__(self) -> None:
        self.found: list[str] = []

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Note what goes wrong in reading this place, and go on after it."""
        try:
            yield
        except AbsaError as error:
            self.found.append(f"{place}: {error}")
        except KeyError as error:
            self.found.append(f"{place}: {error} is missing.")
        except (ValueError, SyntaxError, TypeError, IndexError, AttributeError) as error:
            self.found.append(f"{place}: cannot be read ({error}).")

    def raise_any(self) -> None:
        if self.found:
            raise LabelError(self.found)
