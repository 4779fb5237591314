"""`absa export`."""

import sys
from argparse import Namespace

from absa_hf import export_benchmark

from .loading import quiet_libraries


def run(arguments: Namespace) -> None:
    quiet_libraries()
    export_benchmark(arguments.benchmark, arguments.output)
    print(f"Wrote {arguments.benchmark} to {arguments.output}.", file=sys.stderr)
