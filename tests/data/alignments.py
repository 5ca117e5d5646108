"""Alignments made by hand or at random, and builds that hold them."""

import random
from dataclasses import asdict, replace
from itertools import accumulate, pairwise

from vocalflows_data.alignment.result import FOREIGN, UNSUNG, Alignment, SungLine, SungPhoneme, SungWord
from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.audio.codec import encode_audio
from vocalflows_data.building.store import ANALYSIS_FORMAT, AnalysisRecord, Build, manifest_bytes
from vocalflows_data.dataset.rows import BuiltSong
from vocalflows_data.io.files import write_bytes


def word(text, *phonemes):
    sung = tuple(SungPhoneme(name, stress, text, 0, start, end, 0.9) for name, stress, start, end in phonemes)
    return SungWord(text, sung[0].start, sung[-1].end, 0.9, sung)


def line(text, *words):
    return SungLine(text, words[0].start, words[-1].end, 0.9, None, words)


ALIGNMENT = Alignment(
    61.0,
    False,
    (
        SungLine("Привет", 0.5, 0.5, 0.0, FOREIGN, ()),
        line(
            '"Oh" - café',
            word('"Oh"', ("OW", 1, 0.5, 1.0)),
            word("café", ("K", None, 1.25, 1.3), ("EY", 2, 1.3, 2.07)),
        ),
        SungLine("never", 2.07, 2.07, 0.0, UNSUNG, (SungWord("never", 2.07, 2.07, 0.0, ()),)),
        line("[I]", word("[I]", ("AY", 1, 2.07, 3.0))),
        line("a", word("a", ("AH", 0, 59.996, 61.01))),
    ),
    (),
)


def make_build(folder, *ids, alignment=ALIGNMENT, vocals=None):
    build = Build(folder)
    songs = tuple(
        BuiltSong(
            id=id,
            artist="Ann\nLee",
            title="Blue [live]",
            license="CC0-1.0",
            source="",
            split="train",
            language=alignment.language,
            separator="none",
            mix_format="flac",
            key=f"key{number}",
            isrc="",
            built_with="",
        )
        for number, id in enumerate(ids)
    )
    write_bytes(folder / "build.json", manifest_bytes({"command": "build", "songs": [*map(asdict, songs)]}))
    for song in songs:
        ANALYSIS_FORMAT.write(
            build.entry(song.key).folder / "alignment.json", AnalysisRecord(alignment, [], "")
        )
        if vocals is not None:
            write_bytes(build.entry(song.key).vocals, encode_audio(vocals, VOICE_RATE))
    return folder


def without_phonemes(alignment, language):
    lines = (
        replace(each, words=tuple(replace(w, phonemes=()) for w in each.words)) for each in alignment.lines
    )
    return replace(alignment, lines=tuple(lines), language=language)


def random_alignment(seed):
    """With times in whole milliseconds, and pauses after about half of the words."""
    rng, now, lines = random.Random(seed), 0, []
    for _ in range(rng.randint(1, 6)):
        words = []
        for text in rng.choices(["la", "Été,", '"oh"', "don't", "1999", "a=b", "item"], k=rng.randint(1, 20)):
            now += rng.choice([0, rng.randint(1, 3000)])
            edges = list(accumulate((rng.randint(20, 400) for _ in range(rng.randint(1, 4))), initial=now))
            words.append(word(text, *(("AA", 1, start / 1000, end / 1000) for start, end in pairwise(edges))))
            now = edges[-1]
        lines.append(line(" ".join(each.text for each in words), *words))
    return Alignment(now / 1000 + 1, False, tuple(lines), ())
