"""The exceptions that users are meant to see."""

from typing import Any


class VocalFlowsError(Exception):
    """A fault in the input or the surroundings, with a message that names its cause."""


class SetupError(VocalFlowsError):
    """A model, device or program cannot be had. Every song would meet it, so a batch stops at once."""


def require_between(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise VocalFlowsError(f"The {name} must be from {lowest:,} to {highest:,}, not {value}.")


def first_fault(error: Any) -> str:
    """Of a pydantic `ValidationError`: where it is, and what is wrong there."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))[:100] or 'the file'}: {fault['msg']}"
