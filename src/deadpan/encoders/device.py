"""The device that torch networks run on, and their precision."""

import torch


def get_device() -> torch.device:
    """Return the CUDA or MPS device if there is one, or else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def get_dtype() -> torch.dtype:
    """Return bfloat16 if the hardware has it, or else float32, which is faster than emulation."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def enable_autocast() -> torch.autocast:
    """Return a context in which operations run in the precision of `get_dtype`."""
    return torch.autocast(get_device().type, torch.bfloat16, enabled=get_dtype() == torch.bfloat16)
