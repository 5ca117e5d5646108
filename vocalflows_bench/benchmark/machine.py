"""The hardware that a speed was measured on."""

import platform
import re
from pathlib import Path

from vocalflows_bench.benchmark.records import Hardware
from vocalflows_bench.recognizers import Recognizer
from vocalflows_data.hardware import choose_device, usable_cores


def _cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    found = (
        re.search(r"^model name\s*: (.+)", listing.read_text(), re.MULTILINE) if listing.exists() else None
    )
    return found[1] if found else platform.processor() or platform.machine()


def _gpu_name(device: str) -> str | None:
    if not device.startswith("cuda"):
        return None if device == "cpu" else device
    import torch

    # A recognizer may reach the GPU without torch.
    return str(torch.cuda.get_device_name(device)) if torch.cuda.is_available() else device


def hardware_of(recognizer: Recognizer) -> Hardware:
    """By the recognizer's own `device`. One that has none ran on the CPU only if there is nothing else."""
    if device := getattr(recognizer, "device", None):
        gpu = _gpu_name(str(device))
    else:
        gpu = None if choose_device(None) == "cpu" else "unknown hardware"
    return Hardware(_cpu_name(), usable_cores(), gpu)
