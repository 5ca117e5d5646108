"""Phoneme times by an HMM that stays close to the words' times. It works on one phrase at a time.

Its first pass uses a model of speech. Later ones add a model of this singer, fitted to the pass before.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from vocalflows_data.alignment import acoustics
from vocalflows_data.alignment.acoustics import FRAME_SECONDS, SILENCE, Matrix, acoustic_model
from vocalflows_data.alignment.viterbi import Chain, best_path, frames_by_label
from vocalflows_data.alignment.words import WordSpan
from vocalflows_data.audio import Samples, Seconds
from vocalflows_data.audio.activity import silence_of
from vocalflows_data.pronunciation import PHONEMES, VOWELS, Word

_PHONES = (*PHONEMES, SILENCE)
_STATES = 3
_PAUSE = _PHONES.index(SILENCE) * _STATES + 1  # silence's middle state
# A phoneme's states, and which are optional. No two optional ones are neighbours, and nor is a pause.
_LAYOUT = ((0, 0), (0, 1), (1, 0), (1, 1), (2, 0))
_UNWRITTEN_COST = 2.5
_PHRASE_REST: Seconds = 0.25  # a longer one ends a phrase
_PHRASE_WORDS = 24
_BEFORE, _AFTER = 0.2, 0.4  # seconds around a phrase's words that it may use


@dataclass(frozen=True)
class PhonemeSettings:
    """Costs are in nats for each 10 ms frame."""

    speech_weight: float = 0.2
    singer_weight: float = 0.4
    singer_passes: int = 2
    worst_fit: float = 6.0  # no frame may count for more than this against a phoneme
    consonant_cost: float = 0.5  # singers hold vowels, which a model of speech does not expect
    haste_cost: float = 3.0  # for each frame that a phoneme falls short of five
    silent_cost: float = 3.0
    quiet_db: float = 28.0
    tether: float = 30.0  # for each second outside the word
    slack: Seconds = 0.03


@dataclass(frozen=True)
class PhonemeSpan:
    """Seconds from the song's start. `fit` is the mean posterior of the phoneme among all 39."""

    start: Seconds
    end: Seconds
    fit: float


def _states(words: Sequence[Sequence[Word]]) -> NDArray[np.intp]:
    """Rows of senone, kind (phone * 3 + state), phoneme (-1 in a pause), written word, and is-optional.

    An optional state repeats the one before, and may be leapt over at a cost. Without them, a phoneme with
    weak evidence takes the three frames that it must, and no more.
    """
    model = acoustic_model()
    around = [SILENCE, *(phoneme for parts in words for word in parts for phoneme in word.phonemes), SILENCE]
    states, count = [(silence := model.states(SILENCE)[1], _PAUSE, -1, 0, 1)], 0
    for number, parts in enumerate(words):
        for word in parts:
            for place, phoneme in enumerate(word.phonemes):
                ends = {"first": place == 0, "last": place == len(word.phones) - 1}
                senones = model.states(phoneme, around[count], around[count + 2], **ends)
                kind = _PHONES.index(phoneme) * _STATES
                states += [(senones[n], kind + n, count, number, extra) for n, extra in _LAYOUT]
                count += 1
            states.append((silence, _PAUSE, -1, number, 1))
    return np.array(states, np.intp).T


class _Phrase:
    """Some written words, each of one or more spoken ones, and the `frames` of the song that hold them."""

    def __init__(
        self,
        words: Sequence[Sequence[Word]],
        spans: Sequence[WordSpan],
        frames: slice,
        features: Matrix,
        silence: Samples,
        settings: PhonemeSettings,
    ) -> None:
        self.frames, self._spans, self._settings = frames, spans, settings
        self._silence, model = silence[frames, None], acoustic_model()
        senone, self._kind, self._phoneme, self._word, is_optional = _states(words)
        senones, self._column = np.unique(senone, return_inverse=True)
        plain = [senone for phone in _PHONES for senone in model.states(phone)]
        scores = settings.speech_weight * model.log_likelihoods(features[frames], [*plain, *senones])
        scores = np.maximum(scores - scores[:, : len(plain)].max(axis=1, keepdims=True), -50)
        self._general, self._speech = np.hsplit(scores.astype(np.float16), [len(plain)])
        leap_cost = np.where(is_optional, settings.haste_cost * (self._phoneme >= 0), np.inf)
        # The one jump, from start to end, is there so that a path always exists. No singing costs as much.
        ends = np.array([0, len(senone) - 1])
        self._chain = Chain(np.append(np.inf, leap_cost[:-1]), ends, np.array([0, 1e9]))

    def align(self, singer: NDArray[np.floating] | None) -> None:
        """`singer` has the log likelihood of each kind of state on each frame."""
        settings, general = self._settings, self._general.astype(np.float32)
        singer = (
            np.zeros_like(general)
            if singer is None
            else singer - (singer + general).max(axis=1, keepdims=True)
        )
        fit = np.maximum(self._speech[:, self._column] + singer[:, self._kind], -settings.worst_fit)
        is_pause = self._phoneme < 0
        is_consonant = np.array([phone not in VOWELS for phone in _PHONES])[self._kind // _STATES]
        fit[:, is_pause] = np.maximum(fit[:, is_pause], -settings.worst_fit * (1 - self._silence))
        starts, ends = np.array([(span.start, span.end) for span in self._spans])[self._word].T
        now = (np.arange(self.frames.start, self.frames.stop)[:, None] + 0.5) * FRAME_SECONDS
        costs = settings.tether * np.maximum(np.maximum(starts - now, now - ends) - settings.slack, 0)
        costs += settings.consonant_cost * is_consonant
        costs += self._silence * settings.silent_cost * np.where(is_consonant, 0.3, 1)
        # Between phrases there may be other singing.
        fit[:, [0, -1]] = np.maximum(fit[:, [0, -1]], -_UNWRITTEN_COST)
        self._path = best_path(self._chain, (fit - costs * ~is_pause).__getitem__, len(fit))
        by_phone = (general + singer).reshape(len(fit), -1, _STATES).max(axis=2)
        self._fit = np.exp(
            by_phone[np.arange(len(fit)), self.kinds() // _STATES] - logsumexp(by_phone, axis=1)
        )

    def kinds(self) -> NDArray[np.intp]:
        return self._kind[self._path]

    def weights(self) -> Samples:
        """How much the singer's model should learn from each frame."""
        trust = np.array([span.confidence for span in self._spans]) ** 2 + 1e-3
        sounding = self._phoneme[self._path] >= 0
        return np.where(sounding, trust[self._word[self._path]], self._silence[:, 0]).astype(np.float32)

    def spans(self) -> Iterator[PhonemeSpan]:
        """Words that have no room for their phonemes are divided evenly, with a fit of 0."""
        if found := frames_by_label(self._phoneme[self._path]):
            for own in found:
                start, end = (np.array([own[0], own[-1] + 1]) + self.frames.start) * FRAME_SECONDS
                yield PhonemeSpan(float(start), float(end), float(self._fit[own].mean()))
            return
        for number, span in enumerate(self._spans):
            count = len(set(self._phoneme[self._word == number]) - {-1})
            yield from (
                PhonemeSpan(*edges, 0.0)
                for edges in pairwise(np.linspace(span.start, span.end, count + 1).tolist())
            )


def _phrases(spans: Sequence[WordSpan], frames: int) -> Iterator[tuple[slice, slice]]:
    """The words and the frames of each. Phrases share no frame."""
    starts, ends = np.array([(span.start, span.end) for span in spans]).T
    rests, firsts = np.append(starts[1:] - ends[:-1], np.inf), [0]
    while (first := firsts[-1]) < len(spans):
        own = rests[first : first + _PHRASE_WORDS]
        # At the first long rest, or else at the last of the longest.
        long = np.flatnonzero(own > _PHRASE_REST)
        firsts.append(first + int(long[0] + 1 if len(long) else len(own) - np.argmax(own[::-1])))
    borders = np.concatenate([[0], np.maximum(starts[1:] - _BEFORE, (starts[1:] + ends[:-1]) / 2), [np.inf]])
    for first, last in pairwise(firsts):
        times = max(borders[first], starts[first] - _BEFORE), min(borders[last], ends[last - 1] + _AFTER)
        start = min(round(times[0] / FRAME_SECONDS), frames - 1)
        yield slice(first, last), slice(start, max(start + 1, min(round(times[1] / FRAME_SECONDS), frames)))


def _singer_model(features: Matrix, kinds: NDArray[np.intp], weights: Samples) -> tuple[Matrix, Matrix]:
    """Gaussians of one covariance, fitted to weighted frames, as a linear map to log likelihoods."""
    prior_frames = 10.0
    count = len(_PHONES) * _STATES
    centre = np.average(features, axis=0, weights=weights)
    centred = features - centre
    totals = np.zeros((count, features.shape[1]))
    np.add.at(totals, kinds, centred * weights[:, None])
    mass = np.bincount(kinds, weights, count)[:, None]
    by_phone = totals.reshape(len(_PHONES), _STATES, -1).sum(axis=1)
    by_phone /= mass.reshape(-1, _STATES).sum(axis=1, keepdims=True) + prior_frames
    means = (totals + prior_frames * by_phone.repeat(_STATES, axis=0)) / (mass + prior_frames)
    residual = centred - means[kinds]
    covariance = (residual.T * weights) @ residual / weights.sum()
    covariance += 0.05 * np.diag(centred.var(axis=0) + 1e-3)
    directions = np.linalg.solve(covariance, means.T)
    offsets = -np.einsum("kd,dk->k", centre + 0.5 * means, directions)
    return directions.astype(np.float32), offsets.astype(np.float32)


def align_phonemes(
    words: Sequence[Sequence[Word]],
    spans: Sequence[WordSpan],
    cepstra: Matrix,
    loudness: Samples,
    settings: PhonemeSettings = PhonemeSettings(),
) -> list[PhonemeSpan]:
    """A span for each phoneme, in order. Each written word has its spoken `words` and one of `spans`.

    `loudness` is each 10 ms frame's level in dB against the song's typical singing.
    """
    silence = silence_of(loudness, settings.quiet_db)
    centre = np.average(cepstra, axis=0, weights=1 - silence + 1e-9).astype(np.float32)
    features = acoustics.with_dynamics(cepstra - centre)
    phrases = [
        _Phrase(words[own], spans[own], frames, features, silence, settings)
        for own, frames in _phrases(spans, len(features))
    ]
    for phrase in phrases:
        phrase.align(None)
    for _ in range(settings.singer_passes):
        sung = [(features[phrase.frames], phrase.kinds(), phrase.weights() + 1e-6) for phrase in phrases]
        directions, offsets = _singer_model(*map(np.concatenate, zip(*sung, strict=True)))
        for phrase in phrases:
            phrase.align(settings.singer_weight * (features[phrase.frames] @ directions + offsets))
    return [span for phrase in phrases for span in phrase.spans()]
