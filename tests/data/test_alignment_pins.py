from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

from tests.dummies import lyrics_of, vocals_of
from vocalflows_data.alignment import align_song
from vocalflows_data.alignment.corrections import Corrections, Pin, corrections_for
from vocalflows_data.alignment.formats import formatted
from vocalflows_data.alignment.pins import pins_by_word
from vocalflows_data.alignment.words import WordSpan
from vocalflows_data.audio import SPEECH_RATE, VOICE_RATE, resample
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import parse_lyrics


@pytest.fixture(scope="module")
def align(aligner):
    def aligned(pins=(), *, sung=(0, 1), written=(0, 1), binding=True):
        samples, lyrics = resample(vocals_of(sung), VOICE_RATE, SPEECH_RATE), parse_lyrics(lyrics_of(written))
        corrections = Corrections("song.json", tuple(pins), binding) if pins else None
        return align_song(samples, lyrics, aligner, vocals=samples, corrections=corrections)

    return aligned


def pins_of(alignment, moved=0.0):
    return [Pin(word.text, word.start + moved, word.end + moved) for word in alignment.words()]


def times(alignment):
    return [(word.start, word.end) for word in alignment.words()]


def test_an_unedited_file_changes_no_time_and_no_confidence(align):
    own = align()
    again = align(pins_of(own))
    assert times(again) == times(own) and again.guided and not own.guided
    assert [word.confidence for word in again.words()] == [word.confidence for word in own.words()]


@pytest.mark.parametrize("seed", range(6))
def test_any_pins_are_kept_exactly_and_all_times_stay_in_order(align, seed):
    rng, words = np.random.default_rng(seed), list(align().words())
    chosen = np.sort(rng.choice(len(words), rng.integers(1, len(words) + 1), replace=False))
    edges = np.sort(rng.choice(500, 2 * len(chosen), replace=False)).reshape(-1, 2) / 100
    found = align([Pin(words[n].text, *pair) for n, pair in zip(chosen, edges.tolist(), strict=True)])
    assert set(map(tuple, edges.tolist())) <= set(times(found))
    assert all(a <= b for a, b in pairwise(np.ravel(times(found))))
    for word in found.words():
        if word.end > word.start:
            assert (word.phonemes[0].start, word.phonemes[-1].end) == (word.start, word.end)
            assert all(a.start <= a.end <= b.start for a, b in pairwise(word.phonemes))


def test_one_pin_takes_its_line_to_another_singing(align):
    twice = align(sung=(0, 1, 1), written=(0, 1, 1))
    word = twice.lines[2].words[2]
    found = align([Pin(word.text, word.start, word.end)], sung=(0, 1, 1))
    expected = [(word.start, word.end) for word in twice.lines[2].words]
    assert np.array(times(found)[-len(expected) :]) == pytest.approx(np.array(expected), abs=0.15)
    assert found.lines[1].words[2].confidence == 1


def test_a_file_may_say_which_words_are_doubtful_or_not_sung(align):
    first, second = align().lines
    pins = [Pin(word.text, word.start, word.end, doubtful=n == 1) for n, word in enumerate(first.words)]
    found = align(pins + [Pin(word.text, 0, 0) for word in second.words])
    assert [line.flag for line in found.lines] == ["unsure", "unsung"]
    assert [n for n, word in enumerate(found.lines[0].words) if word.doubtful] == [1]


def test_doubt_that_nobody_looked_at_stays(align):
    own = align(sung=(0, 1, 2), written=(0, 1, 40))
    assert all(word.doubtful for word in own.lines[2].words)
    again = align(pins_of(own), sung=(0, 1, 2), written=(0, 1, 40))
    assert [word.doubtful for word in again.words()] == [word.doubtful for word in own.words()]


def test_phoneme_times_are_kept(align):
    word = next(word for word in align().words() if len(word.phonemes) > 2)
    edges = np.linspace(word.start, word.end, len(word.phonemes) + 1).round(3).tolist()
    found = align([Pin(word.text, word.start, word.end, tuple(pairwise(edges)))])
    (same,) = (each for each in found.words() if each.start == word.start)
    assert [(each.start, each.end) for each in same.phonemes] == list(pairwise(edges))


def test_stamps_of_lyrics_hold_only_if_they_are_for_this_recording(align):
    own = align()
    assert times(align(pins_of(own, 0.5), binding=False)) == times(own)
    assert np.array(times(align(pins_of(own, 0.1), binding=False))) == pytest.approx(np.add(times(own), 0.1))


@pytest.mark.parametrize(
    ("pin", "cause"),
    [
        (Pin("zebra", 1, 2), "'zebra' at 1 s, and the lyrics do not"),
        (Pin(lyrics_of([0]).split()[0], 99, 100), "audio ends at"),
    ],
)
def test_a_pin_that_cannot_hold_is_named(align, pin, cause):
    with pytest.raises(VocalFlowsError, match=rf"song\.json has .*{cause}"):
        align([pin])


@pytest.mark.parametrize("seed", range(60))
def test_pins_go_to_the_nearest_words_that_keep_their_order(seed):
    rng = np.random.default_rng(seed)
    texts = rng.choice(["la", "di", "da"], 8).tolist()
    chosen = np.sort(rng.choice(8, rng.integers(1, 6), replace=False))
    pins = [
        Pin(texts[n].upper() + ",", at, None)
        for n, at in zip(chosen, np.sort(rng.uniform(0, 8, len(chosen))), strict=True)
    ]
    fitting = (
        own
        for own in combinations(range(8), len(pins))
        if [texts[n] for n in own] == [texts[n] for n in chosen]
    )
    best = max(
        fitting, key=lambda own: sum(1 / (1 + abs(n - pin.start)) for n, pin in zip(own, pins, strict=True))
    )
    spans = [WordSpan(n, n + 1, 1) for n in range(8)]
    assert pins_by_word(Corrections("", tuple(pins)), texts, spans, 9) == dict(zip(best, pins, strict=True))


def test_stamps_of_lyrics_that_contradict_the_aligner_are_kept_but_doubtful(align):
    own = align()
    pins = pins_of(own)[:-2] + pins_of(own, 0.55)[-2:]
    found = align(pins, binding=False)
    assert [word.start for word in found.words()] == pytest.approx([pin.start for pin in pins])
    assert [word.doubtful for word in found.words()] == [False] * (len(pins) - 2) + [True] * 2
    with pytest.raises(VocalFlowsError, match="not found"):
        align(pins, sung=(2, 3), binding=False)


def test_a_file_of_another_recording_keeps_its_times_and_is_doubted(align, caplog):
    pins = pins_of(align(), 0.55)
    found = align(pins)
    assert [word.start for word in found.words()] == pytest.approx([pin.start for pin in pins])
    assert all(word.doubtful for word in found.words()) and "another recording" in caplog.text


@pytest.mark.parametrize("format", ["json", "textgrid"])
def test_a_files_doubt_stays_until_its_word_is_moved(align, tmp_path, format):
    """The file is from a run that put one word elsewhere, and doubted it."""
    own = align()
    first, second = own.lines
    at = round(first.words[-1].end + 0.111, 3)
    words = (
        replace(second.words[0], start=at, confidence=0.3, doubtful=True, phonemes=()),
        *second.words[1:],
    )
    text = formatted(replace(own, lines=(first, replace(second, words=words))), format)
    if format == "json":
        edited = text.replace(f'"start": {at}', f'"start": {at + 0.05:.3f}')
    else:
        head, tier, marks = text.partition('"doubtful"')
        edited = head.replace(str(at), f"{at + 0.05:.3f}") + tier + marks
    for content, is_doubtful in ((text, True), (edited, False)):
        (tmp_path / f"song.{format}").write_text(content)
        word = align(corrections_for(tmp_path / "song.mp3", None).pins).lines[1].words[0]
        assert (word.doubtful, word.confidence) == (is_doubtful, float(not is_doubtful))
