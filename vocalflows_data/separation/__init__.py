"""Separators: a song's mix in, its vocals and accompaniment out."""

from vocalflows_data.separation.loading import (
    DEFAULT_SEPARATOR,
    NO_SEPARATOR,
    load_separator,
    separator_label,
)
from vocalflows_data.separation.protocol import Separator, Stems

__all__ = ["DEFAULT_SEPARATOR", "NO_SEPARATOR", "Separator", "Stems", "load_separator", "separator_label"]
