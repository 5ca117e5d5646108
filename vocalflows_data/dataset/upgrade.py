"""Gives rows of version 1 the columns of today's schema. Its songs were English, and only lines had flags."""

from vocalflows_data.dataset.schema import Row
from vocalflows_data.lyrics import Token, spoken_words
from vocalflows_data.lyrics.language import ENGLISH


def language_of(row: Row) -> str:
    return str(row.get("language") or ENGLISH)


def doubts_of(song: Row) -> list[bool]:
    """Whether each of its words is doubtful."""
    flags = [line["flag"] for line in song["lines"] for _ in range(line["word_count"])]
    return [bool(word.get("doubtful", flag)) for word, flag in zip(song["words"], flags, strict=True)]


def _is_guessed(text: str) -> bool:
    """Users could give no pronunciations, so the text alone decides."""
    return Token(text, spoken_words(text)).guessed


def upgraded_row(config: str, row: Row) -> Row:
    """A row that has its text, from either version."""
    if config != "songs":
        guessed = row["guessed"] if "guessed" in row else _is_guessed(row.get("text") or row["word"])
        return row | {"language": language_of(row), "guessed": guessed}
    if all("guessed" in word for word in row["words"]):
        return row
    words = [
        word | {"doubtful": doubtful, "guessed": _is_guessed(word["text"])}
        for word, doubtful in zip(row["words"], doubts_of(row), strict=True)
    ]
    phonemes = [each | {"guessed": words[each["word_index"]]["guessed"]} for each in row["phonemes"]]
    return row | {"words": words, "phonemes": phonemes}
