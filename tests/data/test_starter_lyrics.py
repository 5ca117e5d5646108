from collections import Counter
from importlib.resources import files

from vocalflows_data.pronunciation import PHONEMES, pronounce_line
from vocalflows_data.pronunciation.dictionary import is_listed

LINES = (files("vocalflows_data") / "starter" / "lyrics.txt").read_text(encoding="utf-8").splitlines()


def test_every_phoneme_is_sung_ten_times_in_dictionary_words():
    words = [word for line in LINES for word in pronounce_line(line)]
    counts = Counter(phoneme for word in words for phoneme in word.phonemes)
    assert min(counts[phoneme] for phoneme in PHONEMES) >= 10
    assert all(is_listed(word.text) for word in words)


def test_no_line_is_a_test_phrase(shared):
    phrases = (shared / "phrases.txt").read_text(encoding="utf-8").splitlines()
    assert {pronounce_line(line) for line in LINES if line}.isdisjoint(map(pronounce_line, phrases))
