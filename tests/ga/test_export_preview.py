"""The voice over a click, chords or a loop."""

from dataclasses import replace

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


def under_the_voice(arrangement, backing=None, **options):
    mix = preview(tone(0.3), RATE, arrangement, backing, **options)
    return mix - np.pad(tone(0.3), (0, len(mix) - 8 * BAR))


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
    np.testing.assert_allclose(under[BAR : 2 * BAR], under[6 * BAR : 7 * BAR], atol=1e-6)
    assert np.abs(np.diff(under)).max() < under.max() / 20


def test_a_bar_may_change_its_chord():
    halves = under_the_voice(arrangement_of(chords="| Am G | N.C. |")).reshape(16, BAR // 2)
    middle_c, b_below = np.abs(np.fft.rfft(halves))[:4, [262, 247]].T
    assert middle_c[0] > 4 * max(middle_c[1:]) and b_below[1] > 4 * max(b_below[[0, 2, 3]])


def test_a_loop_is_played_to_its_end_and_a_long_track_fades():
    assert len(under_the_voice(arrangement_of(), tone(0.5, 6 * BAR))) == 12 * BAR
    faded = under_the_voice(arrangement_of(), tone(0.5, 100 * BAR))
    assert len(faded) == 9 * BAR and np.abs(faded[-100:]).max() < np.abs(faded).max() / 50


@pytest.mark.parametrize("lead_in", [0, 1])
def test_the_downbeat_of_every_pass_falls_on_a_bar_line(lead_in):
    loop = np.zeros(2 * BAR + 200, np.float32)
    loop[200] = 0.5
    under = under_the_voice(replace(arrangement_of(), lead_in_bars=lead_in), loop, downbeat=200 / RATE)
    assert np.flatnonzero(np.abs(under) > 1e-3).tolist() == [bar * BAR for bar in range(lead_in, 8, 2)]


@pytest.mark.parametrize(("before", "after"), [(0, 0.42), (1.25, 0), (0.2, 0.6), (1, 1), (0, 1)])
def test_silence_around_a_loop_does_not_put_it_out_of_time(before, after):
    loop = np.pad(tone(0.5, 4 * BAR), (round(before * BAR), round(after * BAR)))
    under = under_the_voice(arrangement_of(), loop, downbeat=before * BAR / RATE)
    np.testing.assert_allclose(under[100 : 3 * BAR], under[4 * BAR + 100 : 7 * BAR], atol=1e-6)


def test_any_other_loop_keeps_its_own_length():
    under = under_the_voice(arrangement_of(), tone(0.5, 11_111))
    np.testing.assert_allclose(under[:11_111], under[55_555:66_666], atol=1e-6)


@pytest.mark.parametrize("backing", [None, tone(1.0, BAR, 100), tone(0.0, BAR), tone(1.0, 0), tone(1.0, 3)])
def test_the_voice_is_on_top_and_nothing_clips(backing):
    voice = tone(1.0)
    mix = preview(voice, RATE, arrangement_of(chords="C"), backing)
    assert mix.dtype == np.float32 and mix.shape == voice.shape
    assert np.abs(mix).max() < 0.98 and np.corrcoef(mix, voice)[0, 1] > 0.95
