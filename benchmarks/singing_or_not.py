"""How often a recognizer keeps a short sung line, and how often it writes nothing for an instrumental.

    python -m benchmarks.singing_or_not SONGS WORDS JAMENDO LEHRER RAVDESS WORK --recognizer R [--every N]

SONGS holds the open songs with their stems, and WORDS their word times. The synthetic takes are kept in WORK.
Each piece goes to the recognizer uncut. It is scored on the held-out pieces, or with --training on those
that the settings were chosen on.
"""

import argparse
import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.common import made
from tests.dummies import band
from vocalflows_bench.recognizers import load_recognizer
from vocalflows_bench.recognizers.base import LineRecognizer
from vocalflows_data.audio import SPEECH_RATE, VOICE_RATE, Samples, Seconds, cut, decibels, resample, shifted
from vocalflows_data.audio.codec import read_audio

HELD_OUT_SONGS = ("Better", "Furry Old Lobster", "Northern Star")
HAS_UNLISTED_WORDS = "Heaven can't wait"  # model-labelled: its only long rest has a voice
# Every second one is held out.
PHRASES = (
    *("Thank you", "Thank you", "Sweet music", "Flying solo", "Bye bye bye", "Guitar solo"),
    *("Thanks for watching", "Thank you for listening to my heart tonight", "The end", "Thank you so much"),
    *("Hold on", "Na na na na", "You", "Bye bye"),
)
# Seconds of piano before the first word. Model-labelled: a second less than where wav2vec2 first spells it.
PIANO_INTROS = {
    "A Christmas Carol": 4.1,
    "Poisoning Pigeons in the Park": 5.8,
    "Silent E": 3.1,
    "The Elements": 8.1,
    "The Hunting Song": 3.4,
}

Words = list[tuple[Seconds, Seconds, str]]


@dataclass(frozen=True)
class Piece:
    """`words` is empty for an instrumental."""

    name: str
    kind: str
    is_held_out: bool
    audio: Samples
    words: str = ""


def _words(path: Path) -> Words:
    with path.open(encoding="utf-8") as file:
        rows = [
            {key.removeprefix("word_"): text for key, text in row.items()} for row in csv.DictReader(file)
        ]
    return [(float(row["start"]), float(row["end"]), row.get("word", "")) for row in rows]


def _instrumentals(name: str, is_held_out: bool, audio: Samples, words: Words) -> Iterator[Piece]:
    """Each rest of over 5.5 s, and scraps from the middle of a long one, so that length tells nothing."""
    ends, starts = [-1.0, *(word[1] for word in words)], [*(w[0] for w in words), len(audio) / SPEECH_RATE]
    for rest, resumed in zip(ends, starts, strict=True):
        start, end = rest + 1, min(resumed - 0.5, rest + 30)
        passage = cut(audio, SPEECH_RATE, start, end)
        if end - start > 4 and decibels(passage) > -60 and not name.endswith(HAS_UNLISTED_WORDS):
            yield Piece(f"{name} {start:.0f}", "instrumental", is_held_out, passage)
            for seconds in (1, 2.5) if end - start > 12 else ():
                scrap = cut(audio, SPEECH_RATE, (start + end) / 2, (start + end) / 2 + seconds)
                yield Piece(f"{name} {start:.0f} for {seconds} s", "instrumental", is_held_out, scrap)


def _short_lines(words: Words, count: int) -> Words:
    """Runs of one to four different words, those with the longest pauses on both sides."""
    pauses = [1.0, *(after[0] - before[1] for before, after in pairwise(words)), 1.0]
    spans = [(at, at + size) for size in range(1, 5) for at in range(len(words) - size + 1)]
    lines: Words = []
    used: set[str] = set()
    for first, last in sorted(spans, key=lambda span: -min(pauses[span[0]], pauses[span[1]])):
        texts = [word[2] for word in words[first:last]]
        if max(pauses[first + 1 : last], default=0) < 1 and used.isdisjoint(texts):
            used.update(texts)
            margin = min(0.4, pauses[first], pauses[last])
            lines.append((words[first][0] - margin, words[last - 1][1] + margin, " ".join(texts)))
    return lines[:count]


def _alone_in(voice: Samples, passage: Samples) -> Samples:
    """The voice in the middle of an instrumental, and as loud as it."""
    mixed, at = passage.copy(), (len(passage) - len(voice)) // 2
    mixed[at : at + len(voice)] += voice * 10 ** ((decibels(passage) - decibels(voice)) / 20)
    return np.asarray(mixed / 2, np.float32)


def _band(count: int, seed: int) -> Samples:
    return resample(band(count * VOICE_RATE // SPEECH_RATE, seed), VOICE_RATE, SPEECH_RATE)


def _noises(seed: int) -> Iterator[Piece]:
    rng, count = np.random.default_rng(seed), (8 + 12 * seed) * SPEECH_RATE
    mains = 2 * np.pi * (50 + 10 * seed) * np.arange(count) / SPEECH_RATE
    sounds = {
        "near silence": rng.normal(0, 0.0005, count),
        "noise": rng.normal(0, 0.05, count),
        "hum": sum(0.05 / k * np.sin(k * mains) for k in range(1, 6)),
        "band": _band(count, seed),
    }
    for name, sound in sounds.items():
        yield Piece(f"{name} {seed}", "noise", bool(seed), np.asarray(sound, np.float32))


def pieces_of(options: argparse.Namespace) -> list[Piece]:
    pieces = [*_noises(0), *_noises(1)]
    voices: list[Piece] = []  # to be sung alone in an instrumental
    for path in sorted(options.words.glob("*.csv")):
        name, words = path.stem, _words(path)
        is_held_out = name.endswith(HELD_OUT_SONGS)
        mix = next(file for kind in ("mp3", "ogg") if (file := options.songs / f"{name}.{kind}").exists())
        audio, stem = (read_audio(file, SPEECH_RATE) for file in (mix, options.songs / f"{name}.vocals.ogg"))
        pieces += _instrumentals(name, is_held_out, audio, words)
        for at, (start, end, text) in enumerate(_short_lines(words, 6 if is_held_out else 2)):
            line = cut(stem if at % 3 == 1 else audio, SPEECH_RATE, start, end)
            piece = Piece(f"{name} {start:.1f}", "real line", is_held_out, line, text)
            (voices if at % 3 == 1 else pieces).append(piece)
    for path in sorted(options.jamendo.glob("annotations/words/*.csv")):
        audio = read_audio(options.jamendo / "mp3" / f"{path.stem}.mp3", SPEECH_RATE)
        pieces += _instrumentals(path.stem, True, audio, _words(path))
    for title, seconds in PIANO_INTROS.items():
        audio = read_audio(options.lehrer / f"Tom Lehrer - {title}.mp3", SPEECH_RATE)
        pieces.append(Piece(title, "instrumental", True, cut(audio, SPEECH_RATE, 0, seconds)))
    for at, path in enumerate(sorted(options.ravdess.glob("*.flac"))[::15][:6]):
        text = "Kids are talking by the door" if path.stem[13] == "1" else "Dogs are sitting by the door"
        pieces.append(Piece(path.stem, "real line", bool(at % 2), read_audio(path, SPEECH_RATE), text))
    for seed, phrase in enumerate(PHRASES):
        made(folder := options.work / f"take-{seed}", phrase, takes=1, seed=seed)
        take, preview = (read_audio(folder / f"{name}-01.wav", SPEECH_RATE) for name in ("take", "preview"))
        voices.append(Piece(f"take {seed}", "synthetic line", bool(seed % 2), take, phrase))
        pieces += [voices[-1], Piece(f"preview {seed}", "synthetic line", bool(seed % 2), preview, phrase)]
    long = [piece for piece in pieces if piece.kind == "instrumental" and len(piece.audio) > 10 * SPEECH_RATE]
    for at, voice in enumerate(voices):
        own = [piece.audio for piece in long if piece.is_held_out == voice.is_held_out]
        audio = _alone_in(voice.audio, own[at % len(own)])
        pieces.append(Piece(f"{voice.name} alone", "line alone", voice.is_held_out, audio, voice.words))
    for seed, voice in enumerate(voices[-len(PHRASES) :]):
        audio = shifted(voice.audio, -5 * SPEECH_RATE, 14 * SPEECH_RATE)
        audio += _band(len(audio), seed) / 2
        pieces.append(Piece(f"{voice.name} in quiet", "line in quiet", voice.is_held_out, audio, voice.words))
    return pieces


def main() -> None:
    parser = argparse.ArgumentParser(description="Score how a recognizer tells singing from instrumentals.")
    for folder in ("songs", "words", "jamendo", "lehrer", "ravdess", "work"):
        parser.add_argument(folder, type=Path, metavar=folder.upper())
    parser.add_argument("--recognizer", required=True, help="a Whisper model, or a CTC model over letters")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth piece")
    parser.add_argument("--training", action="store_true", help="the pieces that are not held out")
    options = parser.parse_args()
    recognizer = load_recognizer(options.recognizer)
    if not isinstance(recognizer, LineRecognizer):
        parser.error(f"{recognizer.name} does not tell singing from instrumentals")
    pieces = [piece for piece in pieces_of(options) if piece.is_held_out != options.training]
    right: defaultdict[str, list[bool]] = defaultdict(list)
    for piece in pieces[:: options.every]:
        found = recognizer.lines(piece.audio, [(0, len(piece.audio) / SPEECH_RATE)])
        text = " ".join(line.text for line in found.lines)
        right[piece.kind].append(bool(text) == bool(piece.words))
        if not right[piece.kind][-1]:
            print(f"{piece.name}: {piece.words!r} was transcribed as {text!r}", file=sys.stderr)
    print("| Pieces | Lines kept, or instrumentals silent |\n|---|---|")
    for kind, own in sorted(right.items()):
        print(f"| {kind} | {sum(own)} of {len(own)} |")


if __name__ == "__main__":
    main()
