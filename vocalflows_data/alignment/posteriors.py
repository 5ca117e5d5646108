"""CTC posteriors for a whole song, heard in pieces, with the silences skipped."""

import numpy as np

from vocalflows_data.activity import sounding_pieces
from vocalflows_data.audio import SPEECH_RATE, Samples, shifted
from vocalflows_data.ctc import CtcModel, LogProbs

_PIECE_SECONDS = 15.0  # about the utterances that speech models are trained on
_CONTEXT_SECONDS = 0.5
_PIECES_AT_ONCE = 64  # a model holds all the clips that it is given
_IMPOSSIBLE = -20.0


def song_posteriors(samples: Samples, levels: Samples, model: CtcModel) -> LogProbs:
    """A row for each entry of `levels`, the levels in dB of `samples` at the model's frame rate."""
    hop, context = round(model.frame_seconds * SPEECH_RATE), round(_CONTEXT_SECONDS / model.frame_seconds)
    pieces = sounding_pieces(levels, model.frame_seconds, longest=_PIECE_SECONDS)
    posteriors = np.full((len(levels), len(model.alphabet.symbols)), _IMPOSSIBLE, np.float32)
    posteriors[:, model.alphabet.blank] = 0
    for group in (pieces[at : at + _PIECES_AT_ONCE] for at in range(0, len(pieces), _PIECES_AT_ONCE)):
        clips = (shifted(samples, (a - context) * hop, (b - a + 2 * context) * hop) for a, b in group)
        for (start, end), heard in zip(group, model.log_probs(clips), strict=True):
            posteriors[start:end] = heard[context : context + end - start]
    return posteriors
