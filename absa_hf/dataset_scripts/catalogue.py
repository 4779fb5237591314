"""Every benchmark: its task, its format, and its files at a pinned commit."""

from dataclasses import dataclass

from ..errors import AbsaError
from ..tasks import TASKS, Task
from .formats import Reader, read_acos, read_indexed, read_tasd, read_v1

SPLITS = {"train": "train", "validation": "dev", "test": "test"}

_V2 = "xuuuluuu/SemEval-Triplet-data/d0df6600b259b6114de23cc5047c7e776cd89750/ASTE-Data-V2-EMNLP2020"
_V1 = "yhcc/BARTABSA/13168eaaa0c22a4fe9dc18db5c743ea340edaa95/data/penga"
_GAS = "IsakZhang/Generative-ABSA/8f4671b2a4cbda6ebca1ab1462a4ce7607e0aed1/data"
_ACOS = "NUSTM/ACOS/45d179a3dcc6a3dedd848d81b16f2552454805fe/data"
_ASQP = "ZubinGou/multi-view-prompting/549a2b79f9bc2966242e473777a21839411c3157/data/asqp"
_DMASTE = "NJUNLP/DMASTE/1be462cd7dd1479b314cc85234a59e8bc7cdf89b/dataset"

_SEMEVAL = {"14res": "rest14", "14lap": "laptop14", "15res": "rest15", "16res": "rest16"}
_LATER_RESTAURANTS = ("15res", "16res")
_AMAZON = ("beauty", "electronics", "fashion", "home")


@dataclass(frozen=True)
class Benchmark:
    name: str
    task: Task
    read: Reader
    path: str
    """Below the source, with `{}` for the split."""

    @property
    def files(self) -> dict[str, str]:
        return {split: self.path.format(source_name) for split, source_name in SPLITS.items()}


_ROWS = [
    *((name, "aste", read_indexed, f"{_V2}/{name}/{{}}_triplets.txt") for name in _SEMEVAL),
    *((f"{name}-v1", "aste", read_v1, f"{_V1}/{name}/{{}}_convert.json") for name in _SEMEVAL),
    *((f"{name}-aope", "aope", read_indexed, f"{_GAS}/aope/{_SEMEVAL[name]}/{{}}.txt") for name in _SEMEVAL),
    *((f"{name}-uabsa", "uabsa", read_indexed, f"{_GAS}/uabsa/{_SEMEVAL[name]}/{{}}.txt") for name in _SEMEVAL),
    *((f"{name}-tasd", "tasd", read_tasd, f"{_GAS}/tasd/{_SEMEVAL[name]}/{{}}.txt") for name in _LATER_RESTAURANTS),
    ("16res-acos", "acos", read_acos, f"{_ACOS}/Restaurant-ACOS/rest16_quad_{{}}.tsv"),
    ("laptop-acos", "acos", read_acos, f"{_ACOS}/Laptop-ACOS/laptop_quad_{{}}.tsv"),
    *((f"{name}-asqp", "acos", read_tasd, f"{_ASQP}/{_SEMEVAL[name]}/{{}}.txt") for name in _LATER_RESTAURANTS),
    *((f"dmaste-{domain}", "aste", read_indexed, f"{_DMASTE}/{domain}/{{}}.txt") for domain in _AMAZON),
]
BENCHMARKS = {name: Benchmark(name, TASKS[task], read, path) for name, task, read, path in _ROWS}


def get_benchmark(name: str) -> Benchmark:
    if name not in BENCHMARKS:
        raise AbsaError(f"Unknown benchmark {name!r}. The benchmarks are {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name]
