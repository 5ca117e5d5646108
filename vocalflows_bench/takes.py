"""What the makers of takes and their judges must agree on."""

from collections.abc import Sequence

RECORD = "takes.json"
TAKES_VERSION = 1


def shared_share(first: Sequence[object], second: Sequence[object]) -> float:
    """The larger share of either take's segments that the other also uses, wherever it uses them."""
    pairs = (first, set(second)), (second, set(first))
    return max(sum(segment in others for segment in own) / len(own) for own, others in pairs)
