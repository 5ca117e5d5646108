"""A tune saved as old programs save it gives the same notes."""

import struct

import numpy as np
import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.midi_tune import read_tune

END = b"\0\xff\x2f\0"
TEMPO = b"\0\xff\x51\3\x09\x27\xc0"  # 100 bpm
ODD_EVENTS = (
    *(b"\xff\x59\2\x08\0", b"\xff\x59\2\0\xff", b"\xff\x59\1\0", b"\xff\x59\0"),  # key signatures
    *(b"\xff\x58\2\4\2", b"\xff\x58\3\4\2\x18", b"\xff\x58\0", b"\xff\x58\4\0\0\0\0"),  # time signatures
    *(b"\xff\x51\2\4\2", b"\xff\x54\5" + b"\xff" * 5, b"\xff\0\1\1", b"\xff\x60\1\1", b"\xff\1\3\x81\xe9\0"),
    *(b"\xff\x51\3\0\0\0", b"\xff\x58\4\4\xff\x18\x08"),
    *(b"\xf0\3\x7e\xff\xf7", b"\xf7\1\xfa", b"\xf8", b"\xfe", b"\xf2\1\1"),
)


def chunk(name, body, length=None):
    return name + struct.pack(">I", len(body) if length is None else length) + body


def header(tracks=2, division=b"\0\x60", extra=b""):
    return chunk(b"MThd", struct.pack(">HH", 1, tracks) + division + extra)


def events(notes, odd=lambda: b"", *, running=False):
    """Notes are (pitch, ticks)."""
    status = b"" if running else b"\x90"
    played = (
        odd() + b"\0" + status + bytes([pitch, 90, ticks]) + status + bytes([pitch, 0])
        for pitch, ticks in notes
    )
    return b"\0\x90\x3c\0" + b"".join(played)


def dressed(notes, rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def track(body):
        ended = body + END
        wrong = pick(0, len(ended) - 2, len(ended) + 999)
        return pick(
            *(chunk(b"MTrk", each) for each in (ended, body, ended + bytes(5))), chunk(b"MTrk", ended, wrong)
        )

    tune = events(notes, lambda: pick(b"", b"\0" + pick(*ODD_EVENTS)), running=pick(True, False))
    head = header(pick(1, 2, 3), pick(b"\0\x60", b"\xec\x08"), pick(b"", bytes(2)))  # 160 ticks a second
    file = head + pick(b"", chunk(b"XFIH", b"abc")) + track(TEMPO) + chunk(b"MTrk", tune + END)
    file = pick(file, head + track(TEMPO) + track(tune))
    riff = b"RIFF" + struct.pack("<I", len(file) + 12) + b"RMIDdata" + struct.pack("<I", len(file)) + file
    ended = file.endswith(END)
    return pick(
        file, riff, b"\0\4tune".ljust(128, b"\0") + file + bytes(40 * ended), file + b"\x1a" * 30 * ended
    )


def tune_of(content, folder):
    (folder / "tune.mid").write_bytes(content)
    return read_tune(folder / "tune.mid")


def test_every_dressed_file_gives_the_clean_tune(tmp_path):
    for seed in range(300):
        rng = np.random.default_rng(seed)
        notes = list(zip(rng.integers(57, 72, 8).tolist(), rng.choice([24, 48, 96], 8).tolist(), strict=True))
        clean = tune_of(
            header() + chunk(b"MTrk", TEMPO + END) + chunk(b"MTrk", events(notes) + END), tmp_path
        )
        assert [(note.midi, 4 * note.length) for note in clean.notes] == notes
        assert tune_of(dressed(notes, rng), tmp_path) == clean, seed


def test_a_short_time_signature_still_gives_the_meter(tmp_path):
    track = chunk(b"MTrk", b"\0\xff\x58\2\3\2" + events([(60, 96)]) + END)
    assert tune_of(header() + track, tmp_path).meter == "3/4"


def test_a_file_that_lost_its_last_notes_is_refused(tmp_path):
    whole = header() + chunk(b"MTrk", events([(60, 96)] * 8) + END)
    for lost in range(5, 40):
        with pytest.raises(VocalFlowsError, match="cut short"):
            tune_of(whole[:-lost], tmp_path)
