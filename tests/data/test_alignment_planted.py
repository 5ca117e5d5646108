"""Known times are planted in posteriors and in cepstra, and must be found again."""

from itertools import pairwise, product

import numpy as np
import pytest

from vocalflows_data.alignment import viterbi
from vocalflows_data.alignment.acoustics import CEPSTRA, FRAME_SECONDS, SILENCE, acoustic_model
from vocalflows_data.alignment.letters import FRAME_SECONDS as FRAME
from vocalflows_data.alignment.letters import HOLD, LETTERS, ONSET, REST, plain_letters
from vocalflows_data.alignment.phonemes import align_phonemes
from vocalflows_data.alignment.result import DOUBT
from vocalflows_data.alignment.viterbi import Band, Chain, best_path, entry_scores
from vocalflows_data.alignment.words import WordSpan, WordToAlign, align_words
from vocalflows_data.pronunciation import VOWELS, pronounce_line


def planted(words, seconds, rng, garbled=0.0):
    """A spike for each letter, every third frame from each word's start, and a held sound between them."""
    probs = rng.uniform(0, 1e-3, (round(seconds / FRAME), ONSET + 1))
    probs[:, REST] = 1
    for word, start in words:
        first, letters = round(start / FRAME), plain_letters(word)
        probs[first : first + 3 * len(letters), [HOLD, REST]] = 1, 0
        probs[first, ONSET] = 1
        for place, letter in enumerate(map(LETTERS.index, letters)):
            probs[first + 3 * place, HOLD] = 0.02
            probs[first + 3 * place, rng.integers(26) if place and rng.random() < garbled else letter] = 1
    probs[:, :ONSET] /= probs[:, :ONSET].sum(axis=1, keepdims=True)
    return probs.astype(np.float32)


def line_of(words, *limits):
    return [WordToAlign(plain_letters(word), *limits) for word in words]


def starts(lines, probabilities):
    spans = iter(align_words(lines, probabilities))
    found = [[next(spans) for _ in line] for line in lines]
    return [line[0] and [round(span.start, 2) for span in line] for line in found]


@pytest.mark.parametrize("seed", range(5))
def test_word_times_are_recovered_through_wrong_letters(seed):
    rng = np.random.default_rng(seed)
    words = ["yellow", "moon", "above", "kettle", "sings", "all", "night", "long"]
    times = np.round(np.cumsum(rng.integers(25, 90, len(words))) * FRAME, 2).tolist()
    probs = planted(zip(words, times, strict=True), times[-1] + 2, rng, garbled=0.25)
    assert starts([line_of(words[:3]), line_of(words[3:])], probs) == [
        times[:3],
        times[3:],
    ]


def test_unwritten_singing_and_unsung_lines_leave_the_rest_right():
    sung = [("yellow", 1), ("moon", 2), ("dubi", 4), ("dubi", 5), ("kettle", 8), ("sings", 9)]
    lines = [line_of(text.split()) for text in ("yellow moon", "kettle sings", "quartz whipping fox")]
    assert starts(lines, planted(sung, 9.4, np.random.default_rng(0))) == [[1, 2], [8, 9], None]


@pytest.mark.parametrize("start", [1, 11])
def test_a_time_stamp_chooses_between_two_singings(start):
    probs = planted([("yellow", 1), ("yellow", 11)], 14, np.random.default_rng(0))
    assert starts([line_of(["yellow"], start - 0.5, start + 1, 0.5)], probs) == [[start]]


@pytest.mark.parametrize("seed", range(3))
def test_phoneme_times_are_recovered(seed):
    """Each phoneme is its senones' mean cepstra, held for a planted time. The words are given 60 ms late."""
    rng, model = np.random.default_rng(seed), acoustic_model()
    words = pronounce_line("she makes soft shoes")

    def frames(phone, count):
        gaussians = model.gaussians[model.phones.index(phone), 0]
        means = gaussians[CEPSTRA:-1] / (-2 * gaussians[:CEPSTRA])
        weights = model.weights[0][:, model.states(phone)]
        return (means @ weights / weights.sum(axis=0)).T[np.arange(count) * 3 // count]

    phonemes = [phoneme for word in words for phoneme in word.phonemes]
    lengths = [
        int(rng.integers(20, 60) if phoneme in VOWELS else rng.integers(8, 14)) for phoneme in phonemes
    ]
    cepstra = np.vstack([frames(SILENCE, 50), *map(frames, phonemes, lengths), frames(SILENCE, 50)])
    cepstra = (cepstra + rng.normal(0, 2, cepstra.shape)).astype(np.float32)
    edges = (50 + np.cumsum([0, *lengths])) * FRAME_SECONDS
    firsts = np.cumsum([0, *(len(word.phones) for word in words)])
    spans = [WordSpan(edges[a] + 0.06, edges[b] + 0.06, 0.9) for a, b in pairwise(firsts)]
    loudness = np.pad(np.zeros(sum(lengths), np.float32), 50, constant_values=-60)
    errors = np.abs(
        [span.start for span in align_phonemes([[w] for w in words], spans, cepstra, loudness)] - edges[:-1]
    )
    assert np.median(errors) <= 0.011
    assert errors.max() <= 0.051


@pytest.mark.parametrize("seed", range(10))
def test_the_best_path_is_the_best_of_all_paths_whatever_the_memory(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    table, leaps = rng.normal(size=(6, 5)), rng.uniform(0, 1, 5)
    chain = Chain(leaps, np.array([0, 4]), np.array([0, 1e9]))

    def score(path):
        steps = np.diff([0, *path])
        if path[-1] != 4 or not set(steps) <= {0, 1, 2}:
            return -np.inf
        return table[range(6), path].sum() - leaps[list(path)][steps == 2].sum()

    paths = (tuple(np.cumsum(steps)) for steps in product(range(3), repeat=6) if sum(steps) == 4)
    best = list(max(paths, key=score))
    assert best_path(chain, table.__getitem__, 6).tolist() == best
    monkeypatch.setattr(viterbi, "_POINTER_BYTES", 10)
    assert best_path(chain, table.__getitem__, 6).tolist() == best


@pytest.mark.parametrize("seed", range(3))
def test_a_long_recording_is_searched_in_bands_with_the_same_result(seed, monkeypatch):
    """Six lines in a row are not sung, and later six are not written."""
    rng = np.random.default_rng(seed)
    vocabulary = ["yellow", "moon", "above", "kettle", "sings", "all", "night", "long", "fox", "quartz"]
    lines = [tuple(rng.choice(vocabulary, 3).tolist()) for _ in range(40)]
    sung = [word for line in lines[:8] + lines[14:] for word in line]
    probs = planted([(w, 0.5 * n) for n, w in enumerate(sung)], len(sung) / 2, rng, garbled=0.1)
    written = [line_of(line) for line in lines[:26] + lines[32:]]
    whole = starts(written, probs)
    for name, value in {"_WHOLE_SONG_FRAMES": 500, "_BAND_FRAMES": 150, "_MARGIN_STATES": 200}.items():
        monkeypatch.setattr(f"vocalflows_data.alignment.words.{name}", value)
    widths, advance = [], viterbi._advance
    monkeypatch.setattr(viterbi, "_advance", lambda *a: widths.append(len(a[1])) or advance(*a))
    assert starts(written, probs) == whole
    assert np.median(widths) < 600  # of about 900 states


def test_a_word_ends_where_its_voice_rests():
    probs = planted([("moon", 1), ("kettle", 3), ("sings", 4)], 6, np.random.default_rng(0))
    probs[round(1.2 / FRAME) - 1 : round(2.5 / FRAME), [HOLD, REST]] = 1, 0
    first, second, _ = align_words([line_of(["moon", "kettle", "sings"])], probs)
    assert (first.end, second.end) == pytest.approx((2.5, 3.3), abs=0.03)


def test_a_word_that_could_be_in_two_places_is_doubtful():
    sung = [("yellow", 1), ("moon", 2), ("moon", 4), ("kettle", 5), ("sings", 6)]
    probs = planted(sung, 7, np.random.default_rng(1))
    probs[200:250] = probs[100:150]
    spans = align_words([line_of([word]) for word in ("yellow", "moon", "kettle", "sings")], probs)
    assert [span.confidence < DOUBT for span in spans] == [False, True, False, False]


def test_of_two_singings_the_one_next_to_the_other_lyrics_is_taken():
    sung = [
        ("kettle", 1),
        ("sings", 2),
        *((word, at + n) for at in (4, 9) for n, word in enumerate(["yellow", "moon"])),
    ]
    lines = [line_of(["kettle", "sings"]), line_of(["yellow", "moon"])]
    for seed in range(5):
        assert starts(lines, planted(sung, 12, np.random.default_rng(seed))) == [[1, 2], [4, 5]]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("cuts", [(0, 6), (0, 2, 5, 6)])
def test_entry_scores_sum_all_the_paths(seed, cuts):
    rng = np.random.default_rng(seed)
    table, leaps, marked = rng.normal(size=(6, 5)), rng.uniform(0, 1, 5), np.array([1, 3])
    expected = np.zeros((6, 2))
    for steps in map(np.array, product(range(3), repeat=7)):
        if steps.sum() == 4:  # the last step leaves the frames
            path = np.cumsum(steps)
            weight = np.exp(table[range(6), path[:6]].sum() - leaps[path][steps == 2].sum())
            expected += weight * (steps[:6, None] > 0) * (path[:6, None] == marked)
    bands = [Band(range(first, last), slice(0, 5)) for first, last in pairwise(cuts)]
    found = entry_scores(leaps, lambda band: table[band.frames].copy(), bands, marked)
    assert np.exp(np.vstack([scores for _, scores in found])) == pytest.approx(expected)


def test_phonemes_that_have_no_room_divide_their_word_evenly():
    words, rng = pronounce_line("strengths strengths strengths"), np.random.default_rng(0)
    cepstra = rng.normal(0, 2, (20, CEPSTRA)).astype(np.float32)
    spans = [WordSpan(0.06 * n, 0.06 * (n + 1), 0.9) for n in range(3)]
    found = align_phonemes([[word] for word in words], spans, cepstra, np.zeros(20, np.float32))
    assert [span.start for span in found] == pytest.approx(np.linspace(0, 0.18, len(found), endpoint=False))
    assert len(found) == 3 * len(words[0].phones) and {span.fit for span in found} == {0}


def test_a_verse_on_one_line_may_hold_an_instrumental_break():
    words = ["yellow", "moon", "kettle", "sings", "fox", "quartz"] * 4
    times = [0.5 * n + 1 + 40 * (n >= 22) for n in range(len(words))]
    probs = planted(zip(words, times, strict=True), 55, np.random.default_rng(0))
    assert starts([line_of(words)], probs) == [times]


def test_the_bands_stay_narrow_where_nothing_matches(monkeypatch):
    for name, value in {
        "_WHOLE_SONG_FRAMES": 500,
        "_BAND_FRAMES": 150,
        "_MARGIN_STATES": 50,
        "_UNANCHORED_FRAMES": 300,
    }.items():
        monkeypatch.setattr(f"vocalflows_data.alignment.words.{name}", value)
    widths, advance = [], viterbi._advance
    monkeypatch.setattr(viterbi, "_advance", lambda *a: widths.append(len(a[1])) or advance(*a))
    assert (
        starts([line_of(["yellow", "moon"])] * 200, planted([], 100, np.random.default_rng(0)))
        == [None] * 200
    )
    assert max(widths) < 900  # of 3,200 states
