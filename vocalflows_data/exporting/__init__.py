"""A build's alignments in the formats of other tools."""

from vocalflows_data.exporting.writing import FORMATS, export

__all__ = ["FORMATS", "export"]
