"""The voice over a click, chords or a loop."""

import numpy as np
import pytest

from vocalflows_data.pronunciation import pronounce_line
from vocalflows_ga.export import preview
from vocalflows_ga.music import MusicOptions, arrange

RATE = 8000
BAR = 2 * RATE


def arrangement_of(**options):
    options = MusicOptions(bpm=120, bars=8, **options)
    return arrange([pronounce_line("hello")], options, 57.0, np.random.default_rng(0))


def tone(level, length=8 * BAR, hertz=310):
    return (level * np.sin(2 * np.pi * hertz * np.arange(length) / RATE)).astype(np.float32)


def under_the_voice(arrangement, backing=None):
    return preview(tone(0.3), RATE, arrangement, backing) - tone(0.3)


def test_a_click_falls_on_each_beat():
    beats = np.abs(under_the_voice(arrangement_of())).reshape(32, -1)
    assert beats[:, :400].max(axis=1).min() > 0.02 and beats[:, 400:].max() == 0


def test_each_bar_sounds_its_chord():
    bars = under_the_voice(arrangement_of(chords="Am G")).reshape(8, BAR)
    spectra = np.abs(np.fft.rfft(bars))
    middle_c, b_below = spectra[:, 523], spectra[:, 494]  # bins of half a hertz
    assert (middle_c[::2] > 5 * b_below[::2]).all() and (b_below[1::2] > 5 * middle_c[1::2]).all()


@pytest.mark.parametrize("length", [BAR - 300, BAR, BAR + 300])
def test_a_loop_of_nearly_a_bar_restarts_on_the_bar_without_a_click(length):
    under = under_the_voice(arrangement_of(), np.full(length, 0.5, dtype=np.float32))
    np.testing.assert_allclose(under[:BAR], under[6 * BAR : 7 * BAR], atol=1e-6)
    assert np.abs(np.diff(under)).max() < under.max() / 20


def test_any_other_loop_keeps_its_own_length():
    under = under_the_voice(arrangement_of(), tone(0.5, 11_111))
    np.testing.assert_allclose(under[:11_111], under[55_555:66_666], atol=1e-6)


@pytest.mark.parametrize("backing", [None, tone(1.0, BAR, 100), tone(0.0, BAR), tone(1.0, 0), tone(1.0, 3)])
def test_the_voice_is_on_top_and_nothing_clips(backing):
    voice = tone(1.0)
    mix = preview(voice, RATE, arrangement_of(chords="C"), backing)
    assert mix.dtype == np.float32 and mix.shape == voice.shape
    assert np.abs(mix).max() < 0.98 and np.corrcoef(mix, voice)[0, 1] > 0.95
