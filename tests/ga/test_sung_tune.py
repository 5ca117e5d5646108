"""Hearing a hummed or sung tune."""

from difflib import SequenceMatcher

import numpy as np
import pytest

from tests.ga.synthetic_music import hum
from vocalflows_data.audio import SPEECH_RATE
from vocalflows_data.audio.codec import encode_audio
from vocalflows_data.audio.pitch import track_pitch
from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music import sung_tune
from vocalflows_ga.music.midi_tune import read_tune
from vocalflows_ga.music.notes import EIGHTH, Meter, Note
from vocalflows_ga.music.sung_tune import hear_tune, sung_notes


def tune_of(pitches, eighths, first=0):
    """A pitch of 0 is a rest."""
    edges = EIGHTH * np.cumsum([first, *eighths])
    notes = zip(edges[:-1].tolist(), np.diff(edges).tolist(), pitches, strict=True)
    return tuple(Note(*note) for note in notes if note[2])


TUNE = tune_of([57, 57, 59, 61, 64, 0, 62, 62, 61, 59, 56, 57], [2, 1, 1, 4, 6, 2, 2, 2, 3, 1, 8, 4])


@pytest.fixture
def recorded(tmp_path):
    def write(samples):
        path = tmp_path / "hum.wav"
        path.write_bytes(encode_audio(samples, SPEECH_RATE, "wav"))
        return path

    return write


def starts_and_pitches(notes):
    return [(note.onset, note.midi) for note in notes]


def test_a_hum_becomes_its_notes(recorded):
    tune = hear_tune(recorded(hum(TUNE, 108, lead=2.5)))
    assert tune.notes == TUNE
    assert (tune.bpm, tune.meter, str(tune.key)) == (108, "4/4", "A major")
    assert tune.notices == ("Heard 11 notes in hum.wav, at 108 bpm in A major.",)


@pytest.mark.parametrize(
    "manner",
    [
        {"vibrato": 0.9},
        {"scoop": 3.0},
        {"cents": 40, "pitch_error": 0.1},
        {"cents": -40, "pitch_error": 0.1},
        {"dip_db": 9},
        {"timing_error": 0.02, "speeding": 0.12},
    ],
    ids=str,
)
def test_a_singers_manner_does_not_change_the_tune(recorded, manner):
    assert starts_and_pitches(hear_tune(recorded(hum(TUNE, 108, **manner))).notes) == starts_and_pitches(TUNE)


def test_a_pickup_ends_the_first_bar(recorded):
    waltz = tune_of([55, 60, 64, 67, 64, 62, 59, 60], [2, 4, 2, 4, 2, 4, 2, 6], first=4)
    tune = hear_tune(recorded(hum(waltz, 120)), meter=Meter(3, 4))
    assert (tune.notes, tune.meter) == (waltz, "3/4")


def test_a_given_tempo_settles_the_note_values(recorded):
    tune = hear_tune(recorded(hum(TUNE, 132)), bpm=64)
    assert tune.bpm == 64
    assert [2 * (note.onset - tune.notes[0].onset) for note in tune.notes] == [note.onset for note in TUNE]


def test_the_trackers_octave_slips_are_not_notes_but_a_sung_octave_is(monkeypatch):
    def slipping(samples):
        pitch = track_pitch(samples)
        pitch[35:44] += 12
        return pitch

    monkeypatch.setattr(sung_tune, "track_pitch", slipping)
    assert [note.midi for note in sung_notes(hum(tune_of([50, 62, 50], [4, 2, 2]), 100))] == [50, 62, 50]


def test_one_note_is_a_tune(recorded):
    tune = hear_tune(recorded(hum(tune_of([60], [4]), 100)))
    assert starts_and_pitches(tune.notes) == [(0, 60)]
    assert "1 note in" in tune.notices[0]


@pytest.mark.parametrize(("count", "level"), [(3, 0.1), (2000, 0.1), (32_000, 0.0), (32_000, 0.1)])
def test_a_recording_with_no_pitch_is_refused(recorded, count, level):
    with pytest.raises(VocalFlowsError, match=r"No tune was heard in hum\.wav"):
        hear_tune(recorded(np.random.default_rng(0).normal(0, level, count).astype(np.float32)))


def test_a_real_song_gives_its_midi_files_notes(shared):
    (recording,) = (shared / "clips" / "csd").glob("*.wav")
    written, heard = read_tune(recording.with_suffix(".mid")), hear_tune(recording)
    pitches = ([note.midi for note in tune.notes] for tune in (written, heard))
    matches = SequenceMatcher(None, *pitches).get_matching_blocks()
    assert sum(match.size for match in matches) >= 0.85 * max(len(written.notes), len(heard.notes))
    assert heard.bpm == pytest.approx(written.bpm, rel=0.02)
