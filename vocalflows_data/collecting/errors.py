"""A service's refusal, which says nothing about the song that was asked for."""

from vocalflows_data.errors import VocalFlowsError


class BlockedError(VocalFlowsError):
    """A service refuses us or cannot be reached, so it is not asked again in this run."""
