"""HTK's label file: a phoneme a row."""

from collections.abc import Iterator

from vocalflows_data.alignment.records import Alignment
from vocalflows_data.exporting.intervals import phoneme_intervals

_UNITS_A_SECOND = 10_000_000
_SILENCE = "sil"


def lab_rows(alignment: Alignment) -> Iterator[str]:
    for start, end, label in phoneme_intervals(alignment):
        yield f"{round(start * _UNITS_A_SECOND)} {round(end * _UNITS_A_SECOND)} {label or _SILENCE}"
