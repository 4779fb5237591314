"""`absa report`."""

import sys
from argparse import Namespace
from pathlib import Path

from absa_hf.report.mentions import read_predictions
from absa_hf.report.page import render_page
from absa_hf.writing import whole_or_nothing

from .output import checked_output


def run(arguments: Namespace) -> None:
    output = checked_output(arguments.output, arguments.predictions, (".html", ".htm"))
    page = render_page(read_predictions(Path(arguments.predictions), arguments.by), arguments.title)
    with whole_or_nothing(output) as file:
        file.write(page.encode(errors="replace"))
    print(f"Wrote {output}. Open it in a browser.", file=sys.stderr)
