"""Copy a trained adapter into the package as the built-in model, in float16 to halve its size.

python benchmarks/ship_builtin.py runs/seq2path-14res
"""

import json
import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file
from transformers import AutoConfig

from absa_hf import BUILTIN_MODEL
from absa_hf.hub.model_card import write_model_card


def main(checkpoint: str) -> None:
    source, target = Path(checkpoint), Path(BUILTIN_MODEL)
    # The shim is left out: whoever has this folder has imported the package.
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.py", "*.safetensors"), dirs_exist_ok=True)
    for name in ("config.json", "tokenizer_config.json"):
        settings = json.loads((source / name).read_text())
        del settings["auto_map"]
        (target / name).write_text(json.dumps(settings, indent=2) + "\n")
    write_model_card(AutoConfig.from_pretrained(source), target)
    weights = {name: weight.half() for name, weight in load_file(source / "model.safetensors").items()}
    save_file(weights, target / "model.safetensors", {"format": "pt"})
    (target / "model.safetensors").chmod(0o644)


if __name__ == "__main__":
    main(*sys.argv[1:])
