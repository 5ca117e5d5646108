"""A saved suggestion as the Sing page shows it."""

from itertools import count
from pathlib import Path

from vocalflows.app.look import html
from vocalflows.app.roll import strips
from vocalflows_bench.error_rates import word_errors
from vocalflows_ga.lyric import read_lyric
from vocalflows_ga.music import parse_key
from vocalflows_ga.storing import read_record
from vocalflows_ga.takes import SungNote

TAKES_ROUTE = "takes"


def summary_html(folder: Path, *, can_go_back: bool) -> str:
    record = read_record(folder)
    return html("summary", record=record, settings=record["settings"], can_go_back=can_go_back)


def cards_html(folder: Path) -> str:
    record = read_record(folder)
    settings, lines = record["settings"], read_lyric(record["lyric"])
    syllables = [[syllable for word in line.words for syllable in word.syllables] for line in lines]
    places = count(1)
    words = [
        {"text": word.text, "place": next(places), "locked": at in kept}
        for line, kept in zip(lines, settings.get("keep") or [()] * len(lines), strict=True)
        for at, word in enumerate(line.words)
    ]
    sung, key = " ".join(line.text for line in lines), parse_key(settings["key"])
    takes = [
        take
        | {
            "strips": strips([SungNote(**note) for note in take["notes"]], syllables, key),
            "is_exact": word_errors(sung, take["heard"]).total == 0,
        }
        for take in record["takes"]
    ]
    return html(
        "cards",
        takes=takes,
        words=words,
        address=f"{TAKES_ROUTE}/{folder.name}",
        is_baseline=settings["method"] == "random",
    )
