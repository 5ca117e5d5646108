"""The one exception that users are meant to see."""


class VocalFlowsError(Exception):
    """A fault in the input or the surroundings, with a message that names its cause."""
