"""The exceptions that users are meant to see."""


class VocalFlowsError(Exception):
    """A fault in the input or the surroundings, with a message that names its cause."""


class SetupError(VocalFlowsError):
    """A model, device or program cannot be had. Every song would meet it, so a batch stops at once."""


def require_between(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise VocalFlowsError(f"The {name} must be from {lowest:,} to {highest:,}, not {value}.")
