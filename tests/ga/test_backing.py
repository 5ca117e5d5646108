"""Hearing the tempo, downbeat and key of a backing track."""

import numpy as np
import pytest

from tests.ga.synthetic_music import loop
from vocalflows_data.audio import shifted
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.audio.pitch import hertz
from vocalflows_ga.music.backing import Heard, hear_backing
from vocalflows_ga.music.harmony import parse_key
from vocalflows_ga.music.notes import Meter

RATE = 22_050


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


@pytest.mark.parametrize(
    ("bpm", "bars"), [(90, 4), (123.4, 4), (140, 8), (160, 4), (78, 4), (100, 2), (128, 1), (97.25, 1)]
)
def test_a_loop_gets_its_exact_tempo(bpm, bars):
    heard = hear_backing(loop(bpm, bars=bars), RATE)
    assert (heard.bpm, heard.downbeat, heard.is_steady) == (bpm, 0.0, True)


@pytest.mark.parametrize("rate", [8000, 44_100, 48_000])
def test_any_rate_and_level_will_do(rate):
    assert hear_backing(loop(110, rate=rate) / 200, rate) == Heard(110, 0.0, parse_key("Am"), True)


def test_a_loop_keeps_its_tempo_as_mp3():
    heard = hear_backing(read_audio(encode_audio(loop(104), RATE, "mp3"), RATE), RATE)
    assert (heard.bpm, heard.downbeat) == (104, 0.0)


@pytest.mark.parametrize("bars", [2, 4])
def test_an_encoders_padding_is_no_part_of_a_loop(bars):
    heard = hear_backing(np.concatenate([silence(0.025), loop(104, bars=bars), silence(0.02)]), RATE)
    assert heard.bpm == 104
    assert heard.downbeat == pytest.approx(0.025, abs=0.008)


@pytest.mark.parametrize("bpm", [112, 131.3])
def test_a_track_has_its_downbeat_after_silence_and_a_pickup(bpm):
    music = np.tile(loop(bpm, bars=8), 3)[round(3 * 60 / bpm * RATE) :]
    heard = hear_backing(np.concatenate([silence(1.3), music, silence(0.7)]), RATE)
    assert (heard.bpm, heard.is_steady) == (bpm, True)
    assert heard.downbeat == pytest.approx(1.3 + 60 / bpm, abs=0.01)


@pytest.mark.parametrize(("meter", "bpm"), [(Meter(3, 4), 132), (Meter(6, 8), 120), (Meter(7, 8), 110)])
def test_other_meters_are_counted_in_quarter_notes(meter, bpm):
    heard = hear_backing(loop(bpm, meter=meter), RATE, meter=meter)
    assert (heard.bpm, heard.downbeat) == (bpm, 0.0)


def test_a_band_that_speeds_up_is_not_steady():
    heard = hear_backing(loop(120, bars=24, speeding=0.04), RATE)
    assert heard.bpm == pytest.approx(120, rel=0.01)
    assert heard.downbeat < 0.03
    assert not heard.is_steady


@pytest.mark.parametrize(("typed", "is_steady"), [(120, True), (60, True), (122, False), (100, False)])
def test_a_typed_tempo_is_kept_and_checked(typed, is_steady):
    heard = hear_backing(loop(120, bars=8), RATE, bpm=typed)
    assert (heard.bpm, heard.is_steady) == (typed, is_steady)


@pytest.mark.parametrize(
    ("chords", "key", "cents"),
    [("C G Am F", "C", 0), ("Em C G D", "Em", 35), ("Bb Gm Cm F", "Bb", -35), ("F#m Bm C# F#m", "F#m", 0)],
)
def test_the_key_is_heard_in_the_tracks_own_tuning(chords, key, cents):
    assert hear_backing(loop(100, chords, cents=cents), RATE).key == parse_key(key)


def test_drums_have_no_key_and_chords_need_no_drums():
    assert hear_backing(loop(100, None), RATE) == Heard(100, 0.0, None, True)
    assert hear_backing(loop(100, drums=False), RATE) == Heard(100, 0.0, parse_key("Am"), True)


@pytest.mark.parametrize("seconds", [0, 3 / RATE, 0.3, 0.6, 1, 2, 20])
def test_silence_and_noise_have_no_pulse_or_key(seconds):
    noise = np.random.default_rng(0).normal(0, 0.2, round(seconds * RATE)).astype(np.float32)
    for samples in (silence(seconds), noise, silence(seconds) + 0.5):
        assert hear_backing(samples, RATE) == Heard(None, 0.0, None, True)
        assert hear_backing(samples, RATE, bpm=90).bpm == 90


def test_a_held_chord_has_a_key_and_no_pulse():
    phases = 2 * np.pi * np.outer(hertz([50, 54, 57, 62]), np.arange(8 * RATE) / RATE)
    chord = sum(np.sin(number * phases).sum(axis=0) / number for number in range(1, 6)) / 10
    assert hear_backing(chord.astype(np.float32), RATE) == Heard(None, 0.0, parse_key("D"), True)


def test_a_real_accompaniment(shared):
    song = shared / "songs" / "Jonathan Coulton - Code Monkey.ogg"
    mix = read_audio(song, RATE)
    heard = hear_backing(mix - shifted(read_audio(song.with_suffix(".vocals.ogg"), RATE), 0, len(mix)), RATE)
    assert heard.bpm in (80, 160)
    assert heard.is_steady
    assert heard.key.sharps == 4
