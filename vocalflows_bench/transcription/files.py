"""`transcribe`: an audio file to its lyrics."""

from pathlib import Path

from vocalflows_bench.recognizers import Recognizer, load_recognizer
from vocalflows_bench.transcription.recipe import transcribe_song
from vocalflows_bench.transcription.transcript import Transcript
from vocalflows_data.audio import SPEECH_RATE, VOICE_RATE, read_audio, resample
from vocalflows_data.separation import load_separator
from vocalflows_data.separation.ready import stem_in_step
from vocalflows_data.songs.pairing import stem_beside

DEFAULT_RECOGNIZER = "openai/whisper-large-v3-turbo"


def transcribe(
    audio: str | Path,
    recognizer: str | Path | Recognizer = DEFAULT_RECOGNIZER,
    *,
    vocals: str | Path | None = None,
    separator: str | None = None,
    device: str | None = None,
    trust_remote_code: bool = False,
) -> Transcript:
    """The stem that says where the voice rests is `vocals`, else `separator`'s, else `NAME.vocals.*`."""
    path = Path(audio)
    mix = read_audio(path, SPEECH_RATE)
    stem = Path(vocals) if vocals else None if separator else stem_beside(path)
    voice = None
    if stem:
        voice, _ = stem_in_step(mix, read_audio(stem, SPEECH_RATE), SPEECH_RATE)
    elif separator:
        voice = resample(load_separator(separator, device).separate(path).vocals, VOICE_RATE, SPEECH_RATE)
    if isinstance(recognizer, str | Path):
        recognizer = load_recognizer(recognizer, device, trust_remote_code=trust_remote_code)
    return transcribe_song(mix, recognizer, vocals=voice)
