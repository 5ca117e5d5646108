"""A synthetic singer: Piper's LJSpeech voice (public-domain data), slowed and put on notes."""

from collections.abc import Iterator, Sequence

import numpy as np
import onnxruntime
from scipy.ndimage import uniform_filter1d

from scripts.piper import Piper
from vocalflows_data.audio import SPEECH_RATE, VOICE_RATE, Samples, decibels, resample
from vocalflows_data.audio.pitch import PITCH_FRAME_SECONDS, hertz, track_pitch
from vocalflows_data.pronunciation import VOWELS, Phone, Word
from vocalflows_ga.render.psola import Stretch, psola
from vocalflows_ga.render.segments import VOWEL_DB, SegmentAudio

_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium"
_IPA = dict(
    pair.split("=")
    for pair in (  # noqa: SIM905
        "AA=ɑː AE=æ AH=ʌ AO=ɔː AW=aʊ AY=aɪ EH=ɛ ER=ɜː EY=eɪ IH=ɪ IY=iː OW=oʊ OY=ɔɪ UH=ʊ UW=uː "
        "B=b CH=tʃ D=d DH=ð F=f G=ɡ HH=h JH=dʒ K=k L=l M=m N=n NG=ŋ P=p R=ɹ "
        "S=s SH=ʃ T=t TH=θ V=v W=w Y=j Z=z ZH=ʒ"
    ).split()
)
_UNSTRESSED_IPA = {"AH": "ə", "ER": "ɚ", "IY": "i"}
_SCALE = (55, 57, 58, 60)  # around the speaker's own pitch
_GLIDE = VOICE_RATE // 20


def _ipa(phone: Phone) -> str:
    if phone.stress == 0:
        return _UNSTRESSED_IPA.get(phone.phoneme, _IPA[phone.phoneme])
    return {None: "", 1: "ˈ", 2: "ˌ"}[phone.stress] + _IPA[phone.phoneme]


def _symbols(words: Sequence[Word]) -> Iterator[tuple[str, Phone | None]]:
    for word in words:
        yield from ((symbol, phone) for phone in word.phones for symbol in _ipa(phone))
        yield (" " if word is not words[-1] else "."), None


class SyntheticSinger:
    def __init__(self, seed: int = 0) -> None:
        onnxruntime.set_seed(seed)
        self._piper = Piper(_VOICE, slower=1.25, least_vowel_frames=3, noise=0.4)
        self._rng = np.random.default_rng(seed)

    def _speak(self, words: Sequence[Word]) -> tuple[Samples, list[float]]:
        """The line at `VOICE_RATE`, and the sample at which each of its vowels begins."""
        symbols, phones = zip(*_symbols(words), strict=True)
        is_vowel = [phone is not None and phone.phoneme in VOWELS for phone in phones]
        held = [vowel and symbol not in "ˈˌ" for vowel, symbol in zip(is_vowel, symbols, strict=True)]
        audio, starts = self._piper.speak(symbols, held)
        onsets = [
            start for at, start in enumerate(starts) if is_vowel[at] and phones[at] is not phones[at - 1]
        ]
        return audio, onsets

    def sing(self, words: Sequence[Word]) -> Samples:
        """A line at `VOICE_RATE`, on a random walk of notes."""
        speech, onsets = self._speak(words)
        pitch = track_pitch(resample(speech, VOICE_RATE, SPEECH_RATE))
        clip = SegmentAudio(speech, 1.0, np.arange(len(pitch)) * PITCH_FRAME_SECONDS * VOICE_RATE, pitch)
        degree, notes = len(_SCALE) // 2, []
        for _ in onsets:
            degree = int(np.clip(degree + self._rng.integers(-1, 2), 0, len(_SCALE) - 1))
            notes.append(_SCALE[degree])
        positions = np.arange(len(speech))
        steps = np.array(notes, float)[np.maximum(np.searchsorted(onsets, positions) - 1, 0)]
        cycles = np.cumsum(hertz(uniform_filter1d(steps, _GLIDE))) / VOICE_RATE
        pulses = np.concatenate([[-1], np.interp(np.arange(1, cycles[-1]), cycles, positions), [len(speech)]])
        ends = np.array([0.0, len(speech)])
        sung = psola(clip, Stretch(len(speech), pulses, (ends, ends), pitched=False))
        return sung * np.float32(10 ** ((VOWEL_DB - decibels(sung)) / 20))
