"""The one wrapper of CTC models, for the aligner and the recognizers alike."""

from vocalflows_data.ctc.model import DEFAULT_CTC_MODEL, Alphabet, CtcModel, LogProbs, is_ctc, load_ctc_model

__all__ = ["DEFAULT_CTC_MODEL", "Alphabet", "CtcModel", "LogProbs", "is_ctc", "load_ctc_model"]
