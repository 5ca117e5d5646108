import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocalflows_data.lyrics import spoken_words


@pytest.mark.parametrize(
    ("token", "spoken"),
    [
        ("1973", "nineteen seventy three"),
        ("1905", "nineteen oh five"),
        ("1,000", "one thousand"),
        ("3.5", "three point five"),
        ("2nd", "second"),
        ("80s", "eighties"),
        ("'80's", "eighties"),
        ("$5", "five dollars"),
        ("$1.50", "one dollar fifty"),
        ("50%", "fifty percent"),
        ("#1", "number one"),
        ("24/7", "twenty four seven"),
        ("9:05", "nine oh five"),
        ("5am", "five ay m"),
        ("1,2,3", "one two three"),
        ("U.S.A.", "u s ay"),
        ("U.S.A.'s", "u s ay's"),
        ("Mr.", "mister"),
        ("café", "cafe"),
        ("rock&roll", "rock and roll"),
        ("rock'n'roll", "rock 'n' roll"),
        ("whoa-oh", "whoa oh"),
        ("a-changin'", "a changin'"),
        ("lo-o-ove", "love"),
        ("Don’t", "don't"),
        ("runnin’,", "runnin'"),
        ("‘em", "'em"),
        ("'hello'", "hello"),
        ("'hello", "hello"),
        ("again'", "again"),
        ("h\u0435llo", "hello"),
        ("...", ""),
        ("♪", ""),
        ("東京", ""),
    ],
)
def test_spoken_words(token, spoken):
    assert spoken_words(token) == tuple(spoken.split())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(max_size=12) | st.text("019,.:$%'-askthnd", max_size=24))
def test_any_token_gives_only_plain_words(token):
    assert all(re.fullmatch("'?[a-z*][a-z'*]*", word) for word in spoken_words(token))
