"""Results as a table on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .terminal import printable
from .writers import Results

_COLOURS = {"positive": "green", "negative": "red", "neutral": "yellow"}


def show(results: Results) -> None:
    table, elements = Table(box=box.HORIZONTALS, show_edge=False), results.task.elements
    table.add_column("review", overflow="fold")
    for heading in (*elements, "score"):
        table.add_column(heading, no_wrap=True, max_width=24, overflow="ellipsis")
    for record, tuples in results.rows:
        review = record.get(results.review_column)
        # Each tuple is a line within its review's row, so a long review does not push its tuples apart.
        columns = [Text("\n").join(_cell(one[element], element) for one in tuples) for element in elements]
        scores = "\n".join(f"{one['score']:.2f}" for one in tuples)
        table.add_row(Text("" if review is None else printable(str(review))), *columns, scores, end_section=True)
    Console().print(table)


def _cell(value: str | None, element: str) -> Text:
    if value is None:
        return Text("(implicit)", "dim")
    return Text(printable(value), _COLOURS[value] if element == "sentiment" else "")
