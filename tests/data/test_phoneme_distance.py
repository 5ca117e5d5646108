from itertools import combinations

import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation import (
    MANNER,
    PHONEMES,
    VOICELESS,
    VOWELS,
    nearest_phoneme,
    phoneme_distance,
)


def test_inventory():
    assert (len(PHONEMES), len(VOWELS)) == (39, 15)
    assert list(PHONEMES) == sorted(MANNER)
    assert sorted(VOICELESS) == ["CH", "F", "HH", "K", "P", "S", "SH", "T", "TH"]
    assert MANNER["HH"] == "fricative"


def test_distance_is_symmetric_and_zero_only_for_the_same_phoneme():
    assert {phoneme_distance(a, a) for a in PHONEMES} == {0}
    for a, b in combinations(PHONEMES, 2):
        assert 0 < phoneme_distance(a, b) == phoneme_distance(b, a) <= 1


@pytest.mark.parametrize(
    ("missing", "nearest"), [("ZH", "Z"), ("NG", "N"), ("UH", "UW"), ("OY", "AO"), ("JH", "CH"), ("TH", "F")]
)
def test_nearest_phoneme(missing, nearest):
    assert nearest_phoneme(missing, set(PHONEMES) - {missing}) == nearest


def test_a_vowel_stays_a_vowel_where_it_can():
    assert nearest_phoneme("IY", ["Y", "AO"]) == "AO"
    assert nearest_phoneme("IY", ["Y", "K"]) == "Y"
    with pytest.raises(VocalFlowsError, match="no phoneme"):
        nearest_phoneme("IY", [])
