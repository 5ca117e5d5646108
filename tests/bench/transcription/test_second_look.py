import math
from itertools import pairwise

import numpy as np
import pytest

from vocalflows_bench.recognizers.whisper.search import Hypothesis, Step
from vocalflows_bench.recognizers.whisper.second_look import Votes, combined, doubtful_spans, filled, gaps_in
from vocalflows_bench.recognizers.whisper.vocabulary import Vocabulary
from vocalflows_bench.recognizers.whisper.words import Word, lines_of, sung_words
from vocalflows_data.models.files import model_folder

TINY = "openai/whisper-tiny"


def look(text, start=0, trust=0.9):
    """A word a second, whose token is its first letter. One with a ? is doubtful, and a _ is a rest."""
    return [
        Word(
            f" {word.strip('?')}", (Step(ord(word[0]), math.log(own), 1, 0),), time, own, (time, time), False
        )
        for time, word in enumerate(text.split(), start)
        if word != "_" and (own := 0.2 if "?" in word else trust)
    ]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("a b c x? e f", "c d e", "a b c d e f"),
        ("a b c d e f", "c x? e", "a b c d e f"),
        ("a b _ _ _ f", "c d e", "a b c d e f"),
        ("a b c d e f", "", "a b c d e f"),
        ("a b c x? e f", "c _ e", "a b c e f"),
        ("a b _ _ _ f", "_ x?", "a b f"),
        ("la la la la la la", "la la la", "la la la la la la"),
        ("", "c d", "c d"),
    ],
)
def test_the_more_trusted_words_win(first, second, expected):
    words = combined(look(first), look(second, 2), (1.8, 4.5))
    assert [word.key for word in words] == expected.split()


@pytest.mark.parametrize("seed", range(40))
def test_second_looks_fit_the_window_and_the_budget_and_skip_rests(seed):
    rng, spans, at = np.random.default_rng(seed), [], 0.0
    for _ in range(rng.integers(1, 12)):
        start = at + rng.choice([0, 0, 0, 2, 9])
        spans.append((start, at := start + rng.choice([30, rng.uniform(0.2, 30)])))
    times = [time for span in spans for time in np.arange(*span, 0.7)]
    words = [Word(" a", (), time, rng.uniform(), (0, 0), rng.uniform() < 0.2) for time in times]
    again = doubtful_spans(spans, words, [])
    assert all(0 < end - start <= 30 + 1e-9 for start, end in again)
    assert all(first[1] <= second[0] for first, second in pairwise(again))
    assert sum(end - start for start, end in again) <= 0.9 * sum(end - start for start, end in spans)
    rests = [(first[1] + second[0]) / 2 for first, second in pairwise(spans) if second[0] - first[1] > 5]
    assert not any(start < rest < end for start, end in again for rest in rests)


def test_only_a_doubted_cut_is_looked_at_again():
    spans, sure = [(0, 25), (25, 50), (50, 75)], look("a " * 75, trust=0.999)
    assert doubtful_spans(spans, sure, []) == doubtful_spans(spans, sure[:50], []) == []
    ((start, end),) = doubtful_spans(spans, [*sure[:49], *look("x? y?", 49), *sure[51:]], [])
    assert start < 45 and end > 55


def test_a_skipped_verse_fills_its_gap_but_a_stray_word_does_not():
    words = [*look("a b"), *look("y z", 23)]
    assert [*gaps_in((0, 25), words)] == [(0, 13), (11, 24)] and not [*gaps_in((0, 8), words)]
    assert [word.key for word in filled(words, look("b _ c d e", 1))] == [*"abcdeyz"]
    assert filled(words, look("b _ you", 1)) == filled(words, look("c? d? e?", 5)) == words


def test_a_chorus_settles_a_close_choice_but_not_a_clear_one_or_the_end_of_a_line():
    votes = Votes(look("a b c d"), lambda token: chr(token) * (token > 0))
    so_far, (right, wrong) = tuple(b"abc"), b"dx"

    def revised(span, chance):
        choices = {right: math.log(chance), wrong: math.log(0.8 - chance), 0: math.log(0.2)}
        return {token: math.exp(value) for token, value in votes.revised(span, so_far, choices).items()}

    close, clear, own = revised((60, 80), 0.2), revised((60, 80), 0.005), revised((0, 20), 0.2)
    assert close[right] > close[wrong] and clear[right] < clear[wrong] and own[right] == pytest.approx(0.2)
    assert close[0] == pytest.approx(0.2) and sum(close.values()) == pytest.approx(1)


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(TINY, model_folder(TINY))


def words_of(vocabulary, language, *lines):
    """Each line is a text, and the focus on it. It has 10 s, with a token every 0.3 s from 2 s on."""
    best = Hypothesis()
    for number, (text, focus) in enumerate(lines):
        start, end = (Step(vocabulary.first_stamp + 500 * (number + k), 0, 0, 0) for k in (0, 1))
        tokens = vocabulary._tokenizer.encode(text, add_special_tokens=False).ids
        steps = [Step(token, -0.1, focus, 10 * number + 2 + 0.3 * at) for at, token in enumerate(tokens)]
        for step in (start, *steps, end):
            best = best.extended(step)
    return sung_words(best, vocabulary, language, (100, 130), [], None)


@pytest.mark.parametrize(
    ("language", "text", "count"),
    [
        ("fr", " Où vas-tu, ma sœur ?", 4),
        ("es", " ¿Y tú? ¡Sí!", 3),
        ("ru", " Я иду", 2),
        ("ja", "薔薇の花", 4),
    ],
)
def test_a_line_keeps_its_letters_and_marks_and_starts_with_its_first_word(vocabulary, language, text, count):
    words = words_of(vocabulary, language, (text, 0.8))
    (line,) = lines_of(words)
    assert (line.text, len(words)) == (text.strip(), count) and 101.5 < line.start < 102.5 < line.end < 110


def test_a_line_that_whisper_did_not_attend_to_is_dropped(vocabulary):
    words = words_of(vocabulary, "en", (" Music", 0.15), (" Hold on", 0.8), (" ...", 0.9))
    assert [line.text for line in lines_of(words)] == ["Hold on"]
    assert words_of(vocabulary, "en", (" Thank you.", 0.2)) == [] == lines_of([])
