"""The bank: an index of segments over each song's continuous vocals."""

from vocalflows_data.bank.reading import Bank, BankSong, open_bank
from vocalflows_data.bank.segments import NO_PHONEME, SEGMENT, Segments, find_segments
from vocalflows_data.bank.writing import write_bank

__all__ = [
    "NO_PHONEME",
    "SEGMENT",
    "Bank",
    "BankSong",
    "Segments",
    "find_segments",
    "open_bank",
    "write_bank",
]
