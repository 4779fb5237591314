"""The number format that suits a machine."""

import torch


def fast_dtype(device: torch.device | None = None) -> torch.dtype:
    """bfloat16 where the device (by default, the best one present) has it natively. Emulated, it loses to float32."""
    device = device or torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = _has_avx512(device, "avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def has_fast_int8(device: torch.device) -> bool:
    """Without VNNI, a CPU's int8 products overflow their 16-bit sums."""
    return _has_avx512(device, "avx512_vnni")


def computing_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    """A context in which matrix products run in `dtype`, while the weights stay as they are."""
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def _has_avx512(device: torch.device, extension: str) -> bool:
    in_use = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return in_use and torch.cpu.get_capabilities().get(extension, False)
