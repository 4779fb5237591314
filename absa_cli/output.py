"""Output files, checked before the work starts."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from absa_hf import AbsaError


def checked_output(name: str, source: str, suffixes: Collection[str]) -> Path:
    output = Path(name)
    if output.suffix.lower() not in suffixes:
        raise AbsaError(f"The output's name must end in {' or '.join(suffixes)}, unlike {output}.")
    with suppress(OSError):  # If either is missing, they are not the same.
        if os.path.samestat(output.stat(), os.fstat(0) if source == "-" else Path(source).stat()):
            raise AbsaError(f"The output would overwrite the input {source}. Choose another name.")
    if output.is_dir() or not output.parent.is_dir():
        raise AbsaError(f"Cannot write {output}: it is a folder, or its folder does not exist.")
    return output
