"""Reads a MIDI file as players do: it skips any wrapping, and each event that a tune does not need.

mido decodes the events. Its own file reader, like symusic's, refuses many files that old programs saved.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import mido

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.notes import TICKS_PER_QUARTER

DEFAULT_TEMPO = 500_000  # microseconds a quarter, by the MIDI standard
MAX_MIDI_BYTES = 2_000_000

Track = list[tuple[float, mido.Message]]  # each at its time from the start, in our ticks

_META, _END_OF_TRACK, _TEMPO, _TIME_SIGNATURE = 0xFF, 0x2F, 0x51, 0x58
# With text, the track's name, lyrics, markers and the key.
_WANTED_META = (0x01, 0x03, 0x05, 0x06, _TEMPO, _TIME_SIGNATURE, 0x59)
_DATA_BYTES = {0xC0: 1, 0xD0: 1, 0xF1: 1, 0xF2: 2, 0xF3: 1}
_CHUNK_OR_END = re.compile(rb"[A-Za-z][A-Za-z\d ]{3}\0|\Z")
_HEADER_BYTES, _NUMBER_BYTES, _WRAPPING_BYTES = 14, 4, 4096
_SUFFIXES = (".mid", ".midi", ".kar", ".rmi", ".smf")


def is_midi(path: Path) -> bool:
    """By its name or its header. A file that cannot be opened counts, and `read_tracks` tells why."""
    with suppress(OSError), path.open("rb") as stream:
        return path.suffix.lower() in _SUFFIXES or b"MThd\0\0" in stream.read(_WRAPPING_BYTES)
    return True


def read_tracks(path: Path) -> list[Track]:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_MIDI_BYTES + 1)
        if len(content) > MAX_MIDI_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_MIDI_BYTES / 1e6:g} MB")
        return _tracks(content)
    except FileNotFoundError:
        raise VocalFlowsError(f"The melody file {path} does not exist.") from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise VocalFlowsError(f"{path} cannot be read as a MIDI file: {cause}.") from error


def _tracks(content: bytes) -> list[Track]:
    if (header := content.find(b"MThd\0\0")) < 0 or len(content) < header + _HEADER_BYTES:
        raise ValueError("it has no MIDI header")
    tracks, at = [], header
    while (at := content.find(b"MTrk", at)) >= 0:
        start, end = at + 8, at + 8 + int.from_bytes(content[at + 4 : at + 8])
        # Some programs never go back to write a track's length.
        is_stated = end <= len(content) and _CHUNK_OR_END.match(content, end)
        at = end if is_stated else found if (found := content.find(b"MTrk", start)) >= 0 else len(content)
        tracks.append(list(_events(iter(content[start:at]), may_be_cut=end > at == len(content))))
    scale = TICKS_PER_QUARTER / _ticks_a_quarter(content[header + 12 : header + _HEADER_BYTES], tracks)
    return [[(now * scale, message) for now, message in track] for track in tracks]


def _ticks_a_quarter(division: bytes, tracks: list[Track]) -> float:
    """A file may count the frames of a film instead of beats."""
    ticks: float = int.from_bytes(division, signed=True)
    if ticks < 0:
        tempos = (message.tempo for track in tracks for _, message in track if message.type == "set_tempo")
        ticks = (256 - division[0]) * division[1] * next(tempos, DEFAULT_TEMPO) / 1e6
    if not ticks:
        raise ValueError("its beat has no length")
    return ticks


def _events(data: Iterator[int], *, may_be_cut: bool) -> Iterator[tuple[float, mido.Message]]:
    now = running = 0
    with suppress(StopIteration):
        while True:
            now += _number(data)
            status = next(data)
            if status == _META:
                if (kind := next(data)) == _END_OF_TRACK:
                    return
                body = list(islice(data, _number(data)))
                if kind in _WANTED_META and (message := _meta_message(kind, body)):
                    yield now, message
            elif status in (0xF0, 0xF7):
                list(islice(data, _number(data)))
            elif status > 0xF0:
                list(islice(data, _DATA_BYTES.get(status, 0)))
            else:
                # A status may be left out if it is the last note's. Many programs do so even after a text.
                running, first = (status, next(data)) if status >= 0x80 else (running, status)
                if not running:
                    raise ValueError("it is damaged")
                second = next(data) if _DATA_BYTES.get(running & 0xF0, 2) == 2 else 0
                if running < 0xA0:
                    yield now, mido.Message.from_bytes([running, min(first, 127), min(second, 127)])
    if may_be_cut:
        raise ValueError("it is cut short")


def _number(data: Iterator[int]) -> int:
    number = 0
    for _ in range(_NUMBER_BYTES):
        number = number << 7 | (byte := next(data)) & 0x7F
        if byte < 0x80:
            return number
    raise ValueError("it is damaged, with a longer wait than MIDI allows")


def _meta_message(kind: int, body: list[int]) -> mido.MetaMessage | None:
    """None if it is invalid."""
    if kind == _TIME_SIGNATURE:
        if len(body) < 2 or not body[0] or body[1] > 6:
            return None
        body = [*body[:2], 24, 8]  # the metronome's bytes are often missing
    if kind == _TEMPO and not any(body):
        return None
    with suppress(LookupError, ValueError, mido.KeySignatureError):
        return mido.MetaMessage.from_bytes([_META, kind, len(body := body[:127]), *body])
    return None
