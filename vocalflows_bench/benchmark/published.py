"""Figures from papers. Each belongs to its own test set, and none is ranked."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PublishedFigure:
    system: str
    wer_percent: float
    test_set: str
    source: str


_QUOTED = "as the VocalFlows thesis quotes it"
_OU = "Ou et al. 2022"
_CIFKA = "Cífka et al., ISMIR 2024"

PUBLISHED = (
    PublishedFigure(
        "VocalFlows ALT", 46.7, "its own isolated words, 70/30", "the VocalFlows thesis, Table 2"
    ),
    PublishedFigure(
        "TDNN-F trained on DSing1",
        42.3,
        "not named; presumably DSing",
        f"{_QUOTED}; that paper's best system has 19.6",
    ),
    PublishedFigure("MSTRE-Net", 42.1, "not named; presumably DALI", _QUOTED),
    PublishedFigure("wav2vec 2.0 transfer", 12.99, "DSing", _OU),
    PublishedFigure("wav2vec 2.0 transfer", 30.85, "DALI", _OU),
    PublishedFigure("wav2vec 2.0 transfer", 33.13, "Jamendo", _OU),
    PublishedFigure("AudioShake v3", 17.3, "Jam-ALT English", _CIFKA),
    PublishedFigure("LyricWhiz", 24.6, "Jam-ALT English", _CIFKA),
    PublishedFigure("Whisper large-v2 with Demucs", 33.3, "Jam-ALT English", _CIFKA),
    PublishedFigure("Whisper large-v3 on the mix", 36.4, "Jam-ALT English", _CIFKA),
    PublishedFigure("Whisper large-v3 with Demucs", 43.0, "Jam-ALT English", _CIFKA),
)
