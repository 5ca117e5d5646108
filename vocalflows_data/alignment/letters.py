"""What the aligner listens for: the letters a to z, a held sound, or a rest, in each frame of 20 ms."""

import re
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.audio import SPEECH_RATE, Seconds
from vocalflows_data.lyrics import Token
from vocalflows_data.pronunciation.marks import MASK
from vocalflows_data.pronunciation.spellings import unstretched
from vocalflows_data.pronunciation.spoken import fold_sung

LETTERS = ascii_lowercase
HOLD, REST, ONSET = range(len(LETTERS), len(LETTERS) + 3)  # the columns that follow the letters'
FRAME_SECONDS: Seconds = 0.02
HOP = round(FRAME_SECONDS * SPEECH_RATE)
# A row for each frame. The columns before ONSET sum to 1, and that one is the chance that a word begins.
Probabilities = NDArray[np.float32]
# Those of num2words that are in Latin script. Some of its others never return.
_CODES = "az ca cs cy da de eo es fi fr hu id is it lt lv nl no pl pt ro sk sl sv tr vi"
_NUMBER_LANGUAGES = {code: code for code in _CODES.split()} | {"nb": "no", "nn": "no", "ms": "id"}


def plain_letters(text: str) -> str:
    """Without accents, and with a doubled letter written once."""
    return re.sub(r"(.)\1+", r"\1", re.sub("[^a-z]", "", fold_sung(text)))


def spelling(token: Token, language: str) -> str:
    """The letters that are sung for a written word: at least one. A `MASK` stands for any letter."""
    if token.censored:
        return (2 * MASK).join(map(plain_letters, "".join(token.spoken).split(MASK)))
    if language != "en":
        from num2words import num2words

        known = _NUMBER_LANGUAGES.get(language, "en")
        text = re.sub(r"(?<=\d)[.,](?=\d{3}\b)", "", token.text)
        text = re.sub(r"\d{1,9}", lambda digits: num2words(int(digits[0]), lang=known), text)
        if letters := plain_letters(text):
            return letters
    return plain_letters("".join(map(unstretched, token.spoken)))
