"""Copy a trained adapter into the package as the built-in model, in float16 to halve its size.

python benchmarks/builtin_ship.py runs/builtin/final
"""

import json
import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file

from absa_hf import BUILTIN_MODEL


def main(checkpoint: str) -> None:
    source, target = Path(checkpoint), Path(BUILTIN_MODEL)
    # The shim is left out: whoever has this folder has imported the package. The card there is written separately.
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.py", "*.md", "*.safetensors"), dirs_exist_ok=True)
    for name in ("config.json", "tokenizer_config.json"):
        settings = json.loads((source / name).read_text())
        del settings["auto_map"]
        (target / name).write_text(json.dumps(settings, indent=2) + "\n")
    weights = {name: weight.half() for name, weight in load_file(source / "model.safetensors").items()}
    save_file(weights, target / "model.safetensors", {"format": "pt"})
    (target / "model.safetensors").chmod(0o644)


if __name__ == "__main__":
    main(*sys.argv[1:])
