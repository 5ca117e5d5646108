"""Forced alignment: words from the probabilities of letters, then phonemes by an HMM that stays near them."""

from vocalflows_data.alignment.aligner import DEFAULT_ALIGNER, Aligner, load_aligner
from vocalflows_data.alignment.result import Alignment, SungLine, SungPhoneme, SungWord
from vocalflows_data.alignment.song import align_song

# A build's cache keys hash it. Raise it with any change to the times or confidences that a song gets.
ALIGNER_VERSION = 2
