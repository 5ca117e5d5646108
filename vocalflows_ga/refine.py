"""`refine`: more takes, bred from the favourites of a saved suggestion."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import count, islice
from pathlib import Path

import numpy as np

from vocalflows_bench.recognizers import Recognizer, lineage_of, load_recognizer
from vocalflows_bench.recognizers.function import names_function
from vocalflows_bench.takes import RECORD, SourceSegment, TakeRecord, read_takes
from vocalflows_data.bank import Bank, open_bank
from vocalflows_data.errors import VocalFlowsError, require_between
from vocalflows_data.io.local_names import place_of
from vocalflows_data.lyrics import spoken_words
from vocalflows_data.models.ctc import DEFAULT_CTC_MODEL
from vocalflows_data.options import Progress, with_options
from vocalflows_data.pronunciation import PHONEMES
from vocalflows_ga.lyric import Genome, Phrase, saved_lyric
from vocalflows_ga.music import Arrangement, Melody, cross, tune_of, vary
from vocalflows_ga.render.take import Renderer
from vocalflows_ga.search.evolve import EvolveSettings, Seed
from vocalflows_ga.search.lyric_search import LyricSearch
from vocalflows_ga.search.pool import SegmentPool, choose_pool
from vocalflows_ga.suggest import (
    DEFAULT_TAKES,
    MAX_TAKES,
    check_output,
    choose_seed,
    notices_for,
    saved_settings,
)
from vocalflows_ga.takes import Suggestion, read_backing, saved_arrangement, saved_melodies

_TRIES_FOR_A_NEW_TUNE = 30


def refine(
    folder: str | Path,
    like: int | Sequence[int],
    *,
    keep: str | int | Sequence[str | int] = (),
    stray: float = 0.3,
    takes: int = DEFAULT_TAKES,
    seed: int | None = None,
    bank: str | Path | Bank | None = None,
    recognizer: str | Path | Recognizer | None = None,
    device: str | None = None,
    generations: int | None = None,
    evolve: EvolveSettings = EvolveSettings(),
    out: str | Path | None = None,
    backing: str | Path | None = None,
    force: bool = False,
    progress: Progress = False,
) -> Suggestion:
    """Breed more takes from those numbered `like`, counted from 1, in the saved suggestion in `folder`.

    `keep` locks words, given as text or by their places, as the first favourite sings them. `stray` runs from
    0 (the same tune, with other sounds here and there) to 1 (far from the favourites). The bank and the
    recognizer are by default the suggestion's own. The other options are those of `suggest`.

    Returns a `Suggestion`, best take first. With `out` it is also saved there.

    >>> first = vocalflows.suggest("go on", method="random", style="rap", takes=1, seed=1, out="first")
    >>> more = vocalflows.refine("first", like=1, keep="go", takes=2, generations=0, seed=1)
    >>> more[0].segments[:2] == first[0].segments[:2]
    True
    """
    like = [like] if isinstance(like, int) else list(like)
    evolve = with_options(evolve, {"generations": generations})
    require_between("stray", stray, 0, 1)
    require_between("number of favourites", len(like), 1, MAX_TAKES)
    check_output(takes, out, force)
    record, seed, loop = read_takes(Path(folder)), choose_seed(seed), read_backing(backing)
    for number in like:
        require_between("favourite's number", number, 1, len(record.takes))
    if not all(take.segments for take in record.takes) or not (origin := record.origin).bank:
        raise VocalFlowsError(
            "These takes have no segments to breed: `vocalflows suggest` did not make them."
        )
    lines, rng = saved_lyric(record), np.random.default_rng(seed)
    bank = bank if isinstance(bank, Bank) else open_bank(bank or place_of(origin.bank, "--bank"))
    pool = choose_pool(bank, origin.voice)
    renderer = Renderer(lines, bank, saved_arrangement(record.arrangement))
    favourites = list(zip(*(_genomes(record.takes[n - 1], renderer, pool) for n in like), strict=True))
    kept = _kept_words(lines, [keep] if isinstance(keep, str | int) else keep)
    seeds = [
        _seeds(phrase, line, favourites[line], kept[line], stray, takes, renderer.arrangement, rng)
        for line, phrase in enumerate(lines)
    ]
    if not recognizer:
        # Takes may come from a stranger, whose file must not choose what is imported.
        is_model = origin.recognizer and not names_function(origin.recognizer)
        recognizer = place_of(origin.recognizer, "--recognizer") if is_model else DEFAULT_CTC_MODEL
    recognizer = load_recognizer(recognizer, device=device)
    # Takes near one favourite must share many segments, and the search must not go further than `stray`.
    evolve = replace(
        evolve,
        most_shared=min(0.99, 1 - stray / 2),
        loosen=evolve.loosen * stray,
        clear_cost=evolve.clear_cost / max(stray, 0.1),
    )
    search = LyricSearch(renderer, pool, recognizer, rng, progress)
    found = search.evolve(seeds, evolve, kept, favourites)
    settings = saved_settings(search, "evolve", origin.voice, takes) | {
        "search": asdict(evolve),
        "guides": sorted({*record.guides, *lineage_of(recognizer)}),
        "like": like,
        "keep": [sorted(words) for words in kept],
        "stray": stray,
    }
    notices, calls = notices_for(search, found, most_shared=1), search.recognizer_calls
    suggestion = Suggestion(record.lyric, seed, settings, tuple(found), notices, calls, loop)
    if out is not None:
        suggestion.save(out, force=force)
    return suggestion


def _genomes(take: TakeRecord, renderer: Renderer, pool: SegmentPool) -> list[Genome]:
    """A saved take's genome for each line."""
    lines, arrangement, melodies = renderer.lines, renderer.arrangement, saved_melodies(take.ticks)
    syllables = [len(line.vowels) if arrangement else 0 for line in lines]
    if (
        len(take.segments) != sum(len(line.phonemes) for line in lines)
        or any(segment.phoneme not in PHONEMES for segment in take.segments)
        or [len(melody) for melody in melodies] != syllables
        or not all(map(all, melodies))
        or (arrangement and len(arrangement.line_bars) != len(lines))
    ):
        raise VocalFlowsError(f"The lyric in {RECORD} does not match its takes' segments and notes.")
    rows = (_row_of(segment, pool) for segment in take.segments)
    return [
        Genome(tuple(islice(rows, len(line.phonemes))), melody)
        for line, melody in zip(lines, melodies, strict=True)
    ]


def _row_of(segment: SourceSegment, pool: SegmentPool) -> int:
    bank, rows = pool.bank, pool.rows(segment.phoneme)
    songs = [number for number, song in enumerate(bank.songs) if song.id == segment.song_id]
    matches = np.isin(bank.segments["song"][rows], songs)
    for edge, seconds in (("start", segment.start), ("end", segment.end)):
        matches &= np.abs(bank.segments[edge][rows] - seconds) < 0.004
    if not matches.any():
        raise VocalFlowsError(
            f"The bank {bank.name} no longer offers the {segment.phoneme} at {segment.start} s of "
            f"{segment.song_id}: give the bank that made these takes with --bank."
        )
    return int(rows[matches.argmax()])


def _kept_words(lines: Sequence[Phrase], keep: Sequence[str | int]) -> list[frozenset[int]]:
    """Each line's locked words. Text locks every use of its words; a number, the word at that place."""
    numbers = count(1)
    words = [[(next(numbers), word.text.strip("'")) for word in line.words] for line in lines]
    known = {name for line in words for word in line for name in word}
    wanted: set[str | int] = set()
    for item in (piece for entry in keep for piece in str(entry).replace(",", " ").split()):
        spoken = [word.strip("'") for word in spoken_words(item)]
        names: Sequence[str | int] = [int(item)] if item.isdecimal() and int(item) in known else spoken
        if not names or not known.issuperset(names):
            raise VocalFlowsError(f"Cannot keep {item!r}: the lyric has no such word.")
        wanted.update(names)
    kept = [frozenset(at for at, word in enumerate(line) if wanted.intersection(word)) for line in words]
    if sum(map(len, kept)) == sum(map(len, words)):
        raise VocalFlowsError("Every word is kept, so there is nothing left to change.")
    return kept


def _seeds(
    phrase: Phrase,
    line: int,
    parents: Sequence[Genome],
    kept: frozenset[int],
    stray: float,
    takes: int,
    arrangement: Arrangement | None,
    rng: np.random.Generator,
) -> list[Seed]:
    """Children of the favourites in turn, each crossed with one of them. Kept words are the first's."""
    locked = phrase.syllables_in(kept)
    free = [word for word in range(len(phrase.words)) if word not in kept]
    tunes = {tune_of(parent.melody) for parent in parents}
    seeds = []
    for number in range(takes):
        pair = parents[0 if kept else number % len(parents)], parents[int(rng.integers(len(parents)))]
        redrawn = {word for word in free if rng.random() < stray} or set(rng.permutation(free)[:1].tolist())
        segments: list[int | None] = []
        for word, genes in enumerate(zip(*map(phrase.genes, pair), strict=True)):
            gene = genes[0 if word in kept else rng.integers(2)]
            segments += [None if word in redrawn else row for row in gene]
        melody: Melody = ()
        for attempt in range(_TRIES_FOR_A_NEW_TUNE):
            if arrangement is None:
                break
            first, second = pair
            melody = cross(phrase.words, first.melody, second.melody, arrangement, line, rng, locked=locked)
            amount = stray + (1 - stray) * attempt / _TRIES_FOR_A_NEW_TUNE * (stray > 0)
            melody = vary(phrase.words, melody, arrangement, line, rng, amount=amount, locked=locked)
            if tune_of(melody) not in tunes:
                break
        tunes.add(tune_of(melody))
        seeds.append(Seed(tuple(segments), melody))
    return seeds
