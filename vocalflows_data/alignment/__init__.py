"""Forced alignment: words by CTC over the whole song, then phonemes by an HMM that stays near them."""

from vocalflows_data.alignment.result import Alignment, SungLine, SungPhoneme, SungWord
from vocalflows_data.alignment.song import align_song
from vocalflows_data.models.ctc import DEFAULT_CTC_MODEL as DEFAULT_ALIGNER
from vocalflows_data.models.ctc import load_ctc_model as load_aligner

ALIGNER_VERSION = 2
