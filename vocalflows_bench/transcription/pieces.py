"""Where to cut a song, so that no word is split and no piece is an instrumental."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import binary_opening, uniform_filter1d

from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds, frame_levels, shifted
from vocalflows_data.audio.activity import SILENT_DB, singing_level

_FRAME_SECONDS = 0.02
# A frame is sung if the stem is this near to its usual level, and to the mix's: the second tells a voice from
# the accompaniment that a separator let through.
_BELOW_SINGING_DB, _BELOW_MIX_DB = 18.0, 25.0
_BELOW_LOUDEST_DB = 35.0  # with no stem, whatever is this near to the mix's usual level may be sung
_SHORTEST_SOUND: Seconds = 0.1
_LONG_REST: Seconds = 5.0  # ends a piece
_MARGIN: Seconds = 0.4
_BREATH: Seconds = 0.3
_FFT, _VOICE_BINS = 1024, slice(16, 256)  # 250 to 4,000 Hz
_STEADY: Seconds = 6.0


def _frames(seconds: Seconds) -> int:
    return round(seconds / _FRAME_SECONDS)


def _unsteady_levels(audio: Samples, hop: int) -> Samples:
    """How far each frame's spectrum rises above the median one around it, in dB. A band is steadier than a
    voice, so this falls at breaths."""
    frames = sliding_window_view(np.pad(audio, ((_FFT - hop) // 2, _FFT)), _FFT)[::hop][: len(audio) // hop]
    levels, step, window = [], _frames(_STEADY) // 3, np.hanning(_FFT).astype(np.float32)
    power = [
        np.abs(np.fft.rfft(frames[at : at + step] * window)[:, _VOICE_BINS]) ** 2
        for at in range(0, len(frames), step)
    ]
    for at, own in enumerate(power):
        steady = np.median(np.concatenate(power[max(0, at - 1) : at + 2])[::4], axis=0)
        levels.append(10 * np.log10((own / (steady + 1e-9)).mean(axis=1) + 1e-3))
    return np.concatenate(levels)


def _sung_frames(levels: Samples, below_db: float) -> NDArray[np.intp]:
    sung = levels > max(SILENT_DB, singing_level(levels) - below_db)
    return np.flatnonzero(binary_opening(sung, np.ones(_frames(_SHORTEST_SOUND))))


def sung_pieces(audio: Samples, vocals: Samples | None, longest: Seconds) -> list[tuple[Seconds, Seconds]]:
    """Spans of at most `longest` that hold all the singing, in order and without overlap."""
    hop = round(_FRAME_SECONDS * SPEECH_RATE)
    if len(audio) < hop:
        return []
    if vocals is None:
        # These levels find breaths, but would take a long note for a rest.
        levels = _unsteady_levels(audio, hop)
        sung = _sung_frames(frame_levels(audio, hop), _BELOW_LOUDEST_DB)
    else:
        levels = frame_levels(shifted(vocals, 0, len(audio)), hop)
        is_audible = levels > frame_levels(audio, hop) - _BELOW_MIX_DB
        sung = _sung_frames(np.where(is_audible, levels, -100), _BELOW_SINGING_DB)
    # A breath's length finds the gap, and a wider view prefers the end of a line to a stop inside a word.
    loudness = np.add(*(uniform_filter1d(levels, _frames(k * _BREATH)) for k in (1, 3)))
    margin, limit = _frames(_MARGIN), int(longest / _FRAME_SECONDS)
    pieces, end = [], 0
    for passage in np.split(sung, np.flatnonzero(np.diff(sung) > _frames(_LONG_REST)) + 1):
        while len(passage):
            start, last = max(end, passage[0] - margin), min(len(levels), passage[-1] + 1 + margin)
            cut = last
            if last - start > limit:
                # Long pieces give context, and no scrap is left over.
                earliest = start + limit * 2 // 3
                cut = earliest + int(np.argmin(loudness[earliest : min(start + limit, last - limit // 6)]))
            end = min(cut, passage[passage < cut][-1] + 1 + margin)
            pieces.append((round(float(start * _FRAME_SECONDS), 2), round(float(end * _FRAME_SECONDS), 2)))
            passage = passage[passage >= cut]
    return pieces
