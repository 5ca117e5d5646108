"""A built song, and its rows in each config."""

import hashlib
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from vocalflows_data.alignment import Alignment, SungLine, SungPhoneme, SungWord
from vocalflows_data.audio import VOICE_RATE, Samples, Seconds, cut
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.audio.fingerprint import FINGERPRINT_RATE, fingerprint
from vocalflows_data.audio.pitch import hertz
from vocalflows_data.bank import Segments
from vocalflows_data.dataset.schema import DATASETS, Row
from vocalflows_data.io.files import text_digest
from vocalflows_data.licenses import Credit, SongInfo
from vocalflows_data.lyrics import spoken_words
from vocalflows_data.pronunciation import PHONEMES

# Existing builds find their Parquet files by a hash of these values, so this list must never change.
_FIELDS_IN_FILE_NAME = (
    *("id", "artist", "title", "license", "source", "split", "language"),
    *("separator", "mix_format", "key", "isrc", "built_with", "realigned"),
)


@dataclass(frozen=True, kw_only=True)
class BuiltSong(Credit):
    """A song in `build.json`. `key` names its stored analysis; `mix_format` is its mix's file extension.

    `realigned`: it was regenerated from other lyrics than the published ones, and so has other times.
    `dataset_version` is that of its Parquet files. Builds of 0.1.0 and 0.2.0 do not state it.
    """

    split: str
    language: str = "en"
    separator: str
    mix_format: str
    key: str
    isrc: str
    built_with: str
    realigned: bool = False
    dataset_version: int = 1

    def table(self, config: str) -> str:
        """The path of its Parquet file in a config, relative to the build's folder."""
        dataset = next(name for name, configs in DATASETS.items() if config in configs)
        values = tuple(getattr(self, name) for name in _FIELDS_IN_FILE_NAME)
        return f"{dataset}/{config}/{self.id}-{text_digest(values, self.dataset_version)[:16]}.parquet"


def lyrics_hash(written_words: Iterable[str]) -> str:
    """The same for lyrics that differ only in case, punctuation and line breaks."""
    spoken = ("-".join(part.strip("'") for part in spoken_words(word)) for word in written_words)
    return hashlib.sha256(" ".join(spoken).encode()).hexdigest()


def audio_cell(name: str, content: bytes | None) -> Row | None:
    return None if content is None else {"bytes": content, "path": name}


def _clip(row_id: str, vocals: Samples, start: Seconds, end: Seconds) -> Row | None:
    return audio_cell(f"{row_id}.flac", encode_audio(cut(vocals, VOICE_RATE, start, end), VOICE_RATE))


def _scored(sung: SungLine | SungWord | SungPhoneme) -> Row:
    return {"start": sung.start, "end": sung.end, "confidence": sung.confidence}


def song_row(song: BuiltSong, alignment: Alignment, mix: bytes, vocals: bytes, rest: bytes | None) -> Row:
    return {
        **song.credit,
        "isrc": song.isrc,
        "language": song.language,
        "duration": alignment.duration,
        "separator": song.separator,
        "built_with": song.built_with,
        "guided": alignment.guided,
        "realigned": song.realigned,
        "fingerprint": fingerprint(read_audio(mix, FINGERPRINT_RATE)),
        "lyrics_hash": lyrics_hash(word.text for word in alignment.words()),
        "lyrics": "\n".join(line.text for line in alignment.lines),
        "lines": [
            {"text": line.text, **_scored(line), "flag": line.flag, "word_count": len(line.words)}
            for line in alignment.lines
        ],
        "words": [
            {"text": word.text, **_scored(word), "doubtful": word.doubtful, "guessed": word.guessed}
            for word in alignment.words()
        ],
        "phonemes": [
            {
                "phoneme": sung.phoneme,
                "stress": sung.stress,
                "word": sung.word,
                "word_index": index,
                "position_in_word": sung.place,
                **_scored(sung),
                "guessed": word.guessed,
            }
            for index, word in enumerate(alignment.words())
            for sung in word.phonemes
        ],
        "unwritten": [{"start": start, "end": end} for start, end in alignment.unwritten],
        "vocals": audio_cell(f"{song.id}.vocals.flac", vocals),
        "mix": audio_cell(f"{song.id}.{song.mix_format}", mix),
        "accompaniment": audio_cell(f"{song.id}.accompaniment.flac", rest),
    }


def clip_rows(config: str, song: BuiltSong, alignment: Alignment, vocals: Samples) -> list[Row]:
    """The `lines` of a song that are not flagged, or its `words` that are not doubtful."""
    parts: list[tuple[SungLine | SungWord, bool, Row]] = (
        [(line, bool(line.flag), {}) for line in alignment.lines]
        if config == "lines"
        else [(word, word.doubtful, {"guessed": word.guessed}) for word in alignment.words()]
    )
    return [
        {
            "id": (row_id := f"{song.id}-{config[0]}{index:04d}"),
            "song_id": song.id,
            "artist": song.artist,
            "license": song.license,
            "language": song.language,
            "text": sung.text,
            **_scored(sung),
            **extra,
            "audio": _clip(row_id, vocals, sung.start, sung.end),
        }
        for index, (sung, is_left_out, extra) in enumerate(parts)
        if not is_left_out
    ]


def phoneme_rows(
    song: SongInfo, segments: Segments, words: Sequence[str], vocals: Samples, guessed: Container[int]
) -> list[Row]:
    """`guessed` has the indexes of the written words whose pronunciation is a guess."""
    rows = []
    for segment in segments:
        row_id = f"{song.id}-p{segment['number']:05d}"
        start, end = round(float(segment["start"]), 3), round(float(segment["end"]), 3)
        rows.append(
            {
                "id": row_id,
                "phoneme": PHONEMES[segment["phoneme"]],
                "stress": None if segment["stress"] < 0 else int(segment["stress"]),
                "song_id": song.id,
                "license": song.license,
                "word": words[segment["word"]],
                "word_index": int(segment["word_number"]),
                "position_in_word": int(segment["place"]),
                "position_in_song": int(segment["number"]),
                "start": start,
                "end": end,
                "confidence": round(float(segment["confidence"]), 3),
                "guessed": int(segment["word_number"]) in guessed,
                "pitch": round(float(hertz(segment["pitch"])), 1) if segment["pitch"] else None,
                "loudness": round(float(segment["loudness"]), 1),
                "audio": _clip(row_id, vocals, start, end),
            }
        )
    return rows
