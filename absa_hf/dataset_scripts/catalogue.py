"""Every benchmark: its task, its format, and its files at a pinned commit."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import AbsaError
from ..tasks import TASKS, Task
from .formats import Reader, read_acos, read_hash_lines, read_v1

SPLITS = {"train": "train", "validation": "dev", "test": "test"}

_V2 = "xuuuluuu/SemEval-Triplet-data/d0df6600b259b6114de23cc5047c7e776cd89750/ASTE-Data-V2-EMNLP2020"
_V1 = "yhcc/BARTABSA/13168eaaa0c22a4fe9dc18db5c743ea340edaa95/data/penga"
_GAS = "IsakZhang/Generative-ABSA/8f4671b2a4cbda6ebca1ab1462a4ce7607e0aed1/data"
_ACOS = "NUSTM/ACOS/45d179a3dcc6a3dedd848d81b16f2552454805fe/data"
_ASQP = "ZubinGou/multi-view-prompting/549a2b79f9bc2966242e473777a21839411c3157/data/asqp"
_DMASTE = "NJUNLP/DMASTE/1be462cd7dd1479b314cc85234a59e8bc7cdf89b/dataset"

_SEMEVAL = {"14res": "rest14", "14lap": "laptop14", "15res": "rest15", "16res": "rest16"}
_LATER = ("15res", "16res")
_AMAZON = ("beauty", "electronics", "fashion", "home")


@dataclass(frozen=True)
class Benchmark:
    name: str
    task: Task
    read: Reader
    path: str
    """Below the source, with `{}` for the split."""
    labellers: str

    @property
    def files(self) -> dict[str, str]:
        return {split: self.path.format(source_name) for split, source_name in SPLITS.items()}

    @property
    def homepage(self) -> str:
        return "https://github.com/" + "/".join(self.path.split("/")[:2])

    @property
    def credit(self) -> str:
        return f"labelled by [{self.labellers}]({self.homepage})"


def _family(task: str, read: Reader, labellers: str, paths: dict[str, str]) -> dict[str, Benchmark]:
    return {name: Benchmark(name, TASKS[task], read, path, labellers) for name, path in paths.items()}


def _semeval(suffix: str, path: str, names: Iterable[str] = _SEMEVAL) -> dict[str, str]:
    """In `path`, NAME stands for a name such as 14res, and FOLDER for its other spelling, such as rest14."""
    return {name + suffix: path.replace("NAME", name).replace("FOLDER", _SEMEVAL[name]) for name in names}


BENCHMARKS = {
    **_family("aste", read_hash_lines, "Xu et al. (2020)", _semeval("", _V2 + "/NAME/{}_triplets.txt")),
    **_family("aste", read_v1, "Peng et al. (2020)", _semeval("-v1", _V1 + "/NAME/{}_convert.json")),
    **_family("aope", read_hash_lines, "Fan et al. (2019)", _semeval("-aope", _GAS + "/aope/FOLDER/{}.txt")),
    **_family("uabsa", read_hash_lines, "Li et al. (2019)", _semeval("-uabsa", _GAS + "/uabsa/FOLDER/{}.txt")),
    **_family("tasd", read_hash_lines, "Wan et al. (2020)", _semeval("-tasd", _GAS + "/tasd/FOLDER/{}.txt", _LATER)),
    **_family("acos", read_acos, "Cai et al. (2021)", {"16res-acos": _ACOS + "/Restaurant-ACOS/rest16_quad_{}.tsv"}),
    **_family("acos", read_acos, "Cai et al. (2021)", {"laptop-acos": _ACOS + "/Laptop-ACOS/laptop_quad_{}.tsv"}),
    **_family("acos", read_hash_lines, "Zhang et al. (2021)", _semeval("-asqp", _ASQP + "/FOLDER/{}.txt", _LATER)),
    **_family("aste", read_hash_lines, "Xu et al. (2023)", {f"dmaste-{x}": f"{_DMASTE}/{x}/{{}}.txt" for x in _AMAZON}),
}


def get_benchmark(name: str) -> Benchmark:
    if name not in BENCHMARKS:
        raise AbsaError(f"Unknown benchmark {name!r}. The benchmarks are {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name]
