"""The number format and the memory settings that suit a machine."""

import ctypes
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


def fast_dtype(device: torch.device | None = None) -> torch.dtype:
    """bfloat16 where the device (by default, the best one present) has it natively. Emulated, it loses to float32."""
    device = device or torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = _has_avx512(device, "avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def loading_dtype() -> torch.dtype:
    """For frozen weights, which load on the CPU and may or may not move to an accelerator."""
    return torch.promote_types(fast_dtype(), fast_dtype(torch.device("cpu")))


def has_fast_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def int8_weight_levels(device: torch.device) -> int:
    """Without VNNI, a CPU adds pairs of int8 products in 16 bits, which only weights of 7 bits never overflow."""
    return 127 if _has_avx512(device, "avx512_vnni") else 63


def computing_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    """A context in which matrix products run in `dtype`, while the weights stay as they are."""
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def reuse_freed_memory() -> None:
    """Have glibc keep freed tensors' memory for this process. Fetching it anew takes a fifth of a training step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_M_MMAP_THRESHOLD, 2**25)


def _has_avx512(device: torch.device, extension: str) -> bool:
    in_use = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return in_use and torch.cpu.get_capabilities().get(extension, False)
