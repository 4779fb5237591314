"""Loading with `trust_remote_code=True`, in a process that has not imported the package."""

from pathlib import Path
from typing import Any

SHIM = "import_absa_hf"
_CLASSES = (
    "Seq2PathConfig, Seq2PathT5, Seq2PathTokenizer, SynGenBartForPointerGeneration, SynGenConfig, SynGenTokenizer"
)


def write_shim(folder: str | Path) -> None:
    """The only code in a checkpoint: an import of the installed package, which registers everything."""
    (Path(folder) / f"{SHIM}.py").write_text(f"from absa_hf import {_CLASSES}  # noqa: F401\n")


def auto_map_entry(cls: type) -> str:
    return f"{SHIM}.{cls.__name__}"


class InstalledCode:
    """Marks a class as part of an installed package, whose source files a save must not copy."""

    @classmethod
    def register_for_auto_class(cls, *args: Any, **kwargs: Any) -> None:
        pass
