"""Random words of many languages, spoken by eSpeak NG and by three Piper voices, with each phoneme's time."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import wordfreq

from scripts.piper import Piper
from vocalflows_data.audio import VOICE_RATE, Samples, resample
from vocalflows_data.pronunciation.spoken import fold

# Each language's share of the clips. The first are those that most Latin-script lyrics are in.
LANGUAGES = {"en": 28, "es": 11, "fr": 13, "de": 11, "it": 5, "pt": 6, "nl": 3, "pl": 3, "sv": 2, "tr": 2}
LANGUAGES |= dict.fromkeys(("id", "ro", "cs", "fi", "hu", "da", "nb", "ca", "vi", "sk"), 1)
PIPER_VOICES = {
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium": 0.42,
    "en/en_US/john/medium/en_US-john-medium": 0.5,
    "en/en_GB/cori/high/en_GB-cori-high": 0.08,  # it is six times as slow
}
_ESPEAK_NAMES = {"en": "en-us", "pt": "pt-br"}
_VARIANTS = ("m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "klatt4", "steph")
_VOCABLES = ("oh", "ah", "la", "na", "ooh", "hey", "yeah", "da", "eh")
_VOWELS = set("aeiouyæøœɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻ")
_VOCABULARY = 12_000
_WORD_EVENT, _PHONEME_EVENT, _SYNCHRONOUS, _IPA_EVENTS, _UTF8, _AS_IPA = 1, 7, 2, 3, 1, 2


@dataclass(frozen=True)
class Speech:
    """A line at `VOICE_RATE`. Phoneme `i` lasts from sample `edges[i]` to the next, in word `word_of[i]`."""

    words: Sequence[str]
    samples: Samples
    edges: Sequence[float]
    word_of: Sequence[int]
    is_vowel: Sequence[bool]


@cache
def _vocabulary(language: str) -> tuple[list[str], np.ndarray]:
    listed = wordfreq.top_n_list(language, _VOCABULARY)
    words = [word for word in listed if fold(word).replace("'", "").isalpha() and fold(word).isascii()]
    words = [word for word in words if set(fold(word)) & set("aeiouy")]
    weights = np.array([wordfreq.word_frequency(word, language) for word in words]) ** 0.85
    return words, weights / weights.sum()


def random_line(language: str, rng: np.random.Generator) -> list[str]:
    if rng.random() < 0.04:
        return [str(rng.choice(_VOCABLES))] * int(rng.integers(1, 6))
    words, weights = _vocabulary(language)
    return [words[index] for index in rng.choice(len(words), rng.integers(3, 11), p=weights)]


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "message", "place", "length", "milliseconds", "sample")),
        ("user", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    )


class Espeak:
    def __init__(self) -> None:
        self._library = ctypes.CDLL("libespeak-ng.so.1")
        self._library.espeak_TextToPhonemes.restype = ctypes.c_char_p
        self._rate = self._library.espeak_Initialize(_SYNCHRONOUS, 0, None, _IPA_EVENTS)
        arguments = ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event)
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int, *arguments)(self._receive)
        self._library.espeak_SetSynthCallback(self._callback)
        self._blocks: list[np.ndarray] = []
        self._events: list[tuple[int, int, str]] = []

    def _receive(self, samples: "ctypes._Pointer", count: int, events: "ctypes._Pointer") -> int:
        if count:
            self._blocks.append(np.ctypeslib.as_array(samples, (count,)).copy())
        for event in events:
            if not event.type:
                return 0
            self._events.append((event.type, event.milliseconds, event.name.decode(errors="ignore")))
        return 0

    def _choose(self, language: str, variant: str = "") -> None:
        name = _ESPEAK_NAMES.get(language, language)
        assert not self._library.espeak_SetVoiceByName(f"{name}{variant}".encode()), name

    def ipa(self, words: Sequence[str], language: str) -> str:
        self._choose(language)
        text = ctypes.c_char_p(" ".join(words).encode())
        return str(self._library.espeak_TextToPhonemes(ctypes.byref(text), _UTF8, _AS_IPA).decode())

    def say(self, words: Sequence[str], language: str, variant: str) -> Speech | None:
        """None where it ran words together, so that their times are unknown."""
        self._choose(language, f"+{variant}")
        self._blocks, self._events, text = [], [], " ".join(words).encode()
        self._library.espeak_Synth(text, len(text) + 1, 0, 0, 0, _UTF8, None, None)
        samples = resample(np.concatenate(self._blocks) / np.float32(32768), self._rate, VOICE_RATE)
        word, phonemes = -1, []
        for kind, milliseconds, name in self._events:
            word += kind == _WORD_EVENT
            if kind == _PHONEME_EVENT:
                phonemes.append((milliseconds * VOICE_RATE / 1000, word, name))
        return _speech(words, samples, [*phonemes, (len(samples), word, "")])


def _speech(words: Sequence[str], samples: Samples, phonemes: list[tuple[float, int, str]]) -> Speech | None:
    """`phonemes` have a start, a word and a name. One with no name is a pause, and ends the one before."""
    named = [at for at, (_, _, name) in enumerate(phonemes) if name]
    starts, word_of, names = zip(*(phonemes[at] for at in named), strict=True)
    if set(word_of) != set(range(len(words))) or "(" in "".join(names):  # it switched language
        return None
    edges = [*starts, phonemes[named[-1] + 1][0]]
    return Speech(words, samples, edges, word_of, [name[0] in _VOWELS for name in names])


def piper_speech(piper: Piper, words: Sequence[str], ipa: str) -> Speech | None:
    symbols = [symbol for symbol in ipa if piper.knows(symbol)] + ["."]
    samples, starts = piper.speak(symbols, [symbol in _VOWELS for symbol in symbols])
    word, phonemes, stressed = 0, [], None
    for start, symbol in zip(starts, symbols, strict=True):
        if symbol in "ˈˌ":  # its time is the vowel's
            stressed = start
        elif symbol.isalpha() and symbol != "ː":
            phonemes.append((start if stressed is None else stressed, word, symbol))
            stressed = None
        word += symbol == " "
    return None if "(" in ipa else _speech(words, samples, [*phonemes, (starts[-1], word, "")])


class Speaker:
    """One voice in one language."""

    def __init__(self, language: str, rng: np.random.Generator) -> None:
        self._language, self._rng, self._variant = language, rng, str(rng.choice(_VARIANTS))
        # Piper sounds like a person, but has an English accent in every other language.
        is_piper = rng.random() < (0.8 if language == "en" else 0.5)
        self.piper = str(rng.choice([*PIPER_VOICES], p=[*PIPER_VOICES.values()])) if is_piper else None

    def line(self) -> Speech:
        while True:
            words = random_line(self._language, self._rng)
            if self.piper:
                speech = piper_speech(_piper(self.piper), words, _espeak().ipa(words, self._language))
            else:
                speech = _espeak().say(words, self._language, self._variant)
            if speech and any(speech.is_vowel):
                return speech


_espeak = cache(Espeak)


@cache
def _piper(voice: str) -> Piper:
    return Piper(voice, slower=1.0, least_vowel_frames=2, noise=0.6, threads=1)
