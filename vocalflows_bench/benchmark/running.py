"""`bench run`: a recognizer over a test set, song by song."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vocalflows_bench.benchmark import journal
from vocalflows_bench.benchmark.machine import this_machine
from vocalflows_bench.benchmark.records import MAX_TEXT, Hardware, Model, Result
from vocalflows_bench.benchmark.report import write_report
from vocalflows_bench.benchmark.scoring import chosen, fully_scored, texts_of, unscored
from vocalflows_bench.benchmark.storing import write_result
from vocalflows_bench.corpora import Corpus, CorpusSong, clips_of
from vocalflows_bench.provenance import Provenance
from vocalflows_bench.recognizers import Recognizer, provenance_of
from vocalflows_bench.transcription import RECIPE_VERSION, transcribe_clips, transcribe_song
from vocalflows_data.audio import SPEECH_RATE
from vocalflows_data.files import locked, printable, require_free, text_digest


def _settings(result: Result, corpus: Corpus) -> dict[str, Any]:
    """All that a prediction depends on."""
    spans = [
        (s.id, s.recording, [(i.id, i.start, i.end) for i in s.items(result.task)]) for s in corpus.songs
    ]
    return {
        "model": result.model.name,
        "model_revision": result.model.revision,
        "precision": result.model.precision,
        "recipe_version": result.model.recipe,
        "task": result.task,
        "audio": result.audio,
        "separator": result.separator,
        "test_set_fingerprint": result.fingerprint,
        "digest_of_ids_and_times": text_digest(spans)[:16],
    }


def _transcribed(
    song: CorpusSong, recognizer: Recognizer, task: str, audio: str, hardware: Hardware
) -> journal.Finished:
    """No batch holds two songs, so that a prediction does not depend on where a run resumed."""
    items = song.items(task)
    clips = clips_of(song, items, audio)
    if task == "song":
        stem = clips[0] if audio == "vocals" else clips_of(song, items, "vocals")[0] if song.vocals else None
        started = time.perf_counter()
        heard = [transcribe_song(clips[0], recognizer, vocals=stem).text]
    else:
        started = time.perf_counter()
        heard = transcribe_clips(clips, recognizer)
    seconds = time.perf_counter() - started
    predictions = {item.id: printable(text[:MAX_TEXT]) for item, text in zip(items, heard, strict=True)}
    return journal.Finished(song.id, predictions, sum(map(len, clips)) / SPEECH_RATE, seconds, hardware)


def _with_speed(result: Result, finished: Sequence[journal.Finished]) -> Result:
    """A run that moved to other hardware is timed on the songs that it did there."""
    hardware = finished[-1].hardware
    timed = {song.id: song for song in finished if song.hardware == hardware}
    songs = tuple(
        replace(song, audio_seconds=timed[song.id].audio_seconds, seconds=timed[song.id].seconds)
        if song.id in timed
        else song
        for song in result.songs
    )
    return replace(result, hardware=hardware, songs=songs)


def _with_training(result: Result, corpus: Corpus, provenance: Provenance) -> Result:
    if provenance.heard is None:
        return result
    heard = set(provenance.heard_among(corpus.songs))
    return replace(result, songs=tuple(replace(song, trained_on=song.id in heard) for song in result.songs))


def run_benchmark(
    corpus: Corpus,
    recognizer: Recognizer,
    out: str | Path,
    *,
    task: str | None = None,
    audio: str | None = None,
    device: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Result:
    """Begin or resume the run in `out`; `force` begins again. `device` is where `recognizer` runs."""
    folder, (task, audio) = Path(out), chosen(corpus, task, audio)
    provenance, hardware = provenance_of(recognizer), this_machine(device)
    model = Model(provenance.name, provenance.revision, provenance.precision, RECIPE_VERSION)
    result = _with_training(unscored(corpus, task, audio, model), corpus, provenance)
    settings = _settings(result, corpus)
    require_free(folder, force=force or (folder / journal.SETTINGS).is_file())  # before it gets a lock file
    with locked(folder):
        if force:
            journal.forget(folder)
        else:
            journal.require_resumable(folder, settings)
        finished = journal.resume(folder, settings, corpus.songs, task)
        done = {song.id for song in finished}
        left = [song for song in corpus.songs if song.id not in done]
        for song in tqdm(left, initial=len(done), total=len(corpus.songs), unit="song", disable=not progress):
            finished.append(_transcribed(song, recognizer, task, audio, hardware))
            journal.append(folder, finished[-1])
        texts = texts_of(corpus, task, {id: text for s in finished for id, text in s.predictions.items()})
        result = fully_scored(_with_speed(result, finished), texts)
        write_result(folder, result, texts)
        write_report(folder, corpus, result, texts)
    return result
