"""The number format that suits a machine."""

import torch


def fast_dtype(device: torch.device | None = None) -> torch.dtype:
    """bfloat16 where the device (by default, the best one present) has it natively. Emulated, it loses to float32."""
    device = device or torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = (
            device.type == "cpu"
            and torch.backends.cpu.get_cpu_capability() == "AVX512"
            and torch.cpu.get_capabilities().get("avx512_bf16", False)
        )
    return torch.bfloat16 if native else torch.float32


def computing_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    """A context in which matrix products run in `dtype`, while the weights stay as they are."""
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)
