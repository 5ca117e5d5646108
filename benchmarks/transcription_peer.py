"""`transcribe` beside faster-whisper and an earlier release, song by song in turns, on mixes without stems.

python -m benchmarks.transcription_peer JAMENDO SONGS... --work WORK --python PYTHON --converted MODEL

PYTHON is of an environment with faster-whisper, and MODEL is the recognizer as `ct2-transformers-converter`
writes it in int8. Loading models and decoding audio are not timed, except with `--clip`.
The decoding settings were chosen on every second song of each folder, from the first on.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import print_table
from vocalflows_bench.corpora import load_corpus
from vocalflows_bench.metrics import Errors, pooled, word_errors
from vocalflows_data.audio import SPEECH_RATE, Samples, cut
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.lyrics import read_lyrics
from vocalflows_data.lyrics.language import ENGLISH
from vocalflows_data.models.devices import usable_cores
from vocalflows_data.songs.folder import find_songs

OURS, PEER, BATCHED, EARLIER = "VocalFlows", "faster-whisper", "faster-whisper, batched", "Earlier release"
# Each defines `transcribe(audio, language)`. Only ours has to detect the language.
_OURS = """
from vocalflows_bench.recognizers import load_recognizer
from vocalflows_bench.transcription.{} import transcribe_song
model = load_recognizer(sys.argv[1], device="cpu")
def transcribe(audio, language):
    transcript = transcribe_song(audio, model)
    return transcript.text, getattr(transcript, "language", language)
"""
_PEER = """
from faster_whisper import BatchedInferencePipeline, WhisperModel
model = WhisperModel(sys.argv[1], "cpu", compute_type="int8", cpu_threads=int(sys.argv[2]))
def transcribe(audio, language):
    options = dict(language=language, beam_size=5, temperature=0, condition_on_previous_text=False)
    return "\\n".join(segment.text for segment in {}.transcribe(audio, **options)[0]), language
"""
_SERVING = """
print("ready", flush=True)
for request in sys.stdin:
    path, language = json.loads(request)
    audio, started = numpy.load(path), time.perf_counter()
    print(json.dumps([*transcribe(audio, language), time.perf_counter() - started]), flush=True)
"""


@dataclass(frozen=True)
class Case:
    name: str
    groups: tuple[str, ...]
    language: str
    lyrics: str
    audio: Samples


def cases(options: argparse.Namespace) -> Iterator[Case]:
    for folder in options.songs:
        for number, song in enumerate(sorted(find_songs(folder)[0], key=lambda song: song.mix)):
            lyrics = "\n".join(line.text for line in read_lyrics(song.lyrics).lines)
            groups = ("All", folder.name, *["English, held out"] * (number % 2))
            yield Case(song.title, groups, ENGLISH, lyrics, read_audio(song.mix, SPEECH_RATE))
    for each in load_corpus(options.jamendo, language="all").songs:
        groups = ("All", "JamendoLyrics", f"JamendoLyrics, {each.language}")
        yield Case(each.title, groups, each.language, each.lyrics, read_audio(each.mix(), SPEECH_RATE))


def _started(system: str, options: argparse.Namespace) -> subprocess.Popen[str]:
    ours, peer = (
        [sys.executable, options.recognizer],
        [options.python, options.converted, str(usable_cores())],
    )
    code, (python, *arguments) = {
        OURS: (_OURS.format("song"), ours),
        EARLIER: (_OURS.format("recipe"), ours),
        PEER: (_PEER.format("model"), peer),
        BATCHED: (_PEER.format("BatchedInferencePipeline(model)"), peer),
    }[system]
    command = [python, "-c", f"import json, sys, time, numpy{code}{_SERVING}", *arguments]
    folder = options.earlier if system == EARLIER else None
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=folder)
    process.stdout.readline()
    return process


def _time_clip(options: argparse.Namespace, case: Case) -> None:
    """Whole commands on ten seconds of a song. The first run of each, which fills caches, is not counted."""
    (clip := options.work / "clip.flac").write_bytes(
        encode_audio(cut(case.audio, SPEECH_RATE, 30, 40), SPEECH_RATE)
    )
    peer = f"import sys{_PEER.format('model')}print(transcribe(sys.argv[3], 'en'))"
    commands = {
        OURS: [
            Path(sys.executable).with_name("vocalflows"),
            "transcribe",
            clip,
            "--recognizer",
            options.recognizer,
        ],
        PEER: [options.python, "-c", peer, options.converted, str(usable_cores()), clip],
    }
    seconds = defaultdict(list)
    for system, command in [*commands.items()] * 4:
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=sys.stderr)
        seconds[system].append(time.perf_counter() - started)
    print_table(
        ["Ten seconds", "Time"], [[system, f"{median(own[1:]):.1f} s"] for system, own in seconds.items()]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jamendo", type=Path)
    parser.add_argument("songs", type=Path, nargs="+")
    parser.add_argument("--work", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--python", required=True)
    parser.add_argument("--converted", required=True)
    parser.add_argument("--recognizer", default="openai/whisper-small")
    parser.add_argument("--batched", action="store_true", help="also faster-whisper's batched pipeline")
    parser.add_argument("--earlier", type=Path, help="also this checkout of 0.2.0, on the English songs")
    parser.add_argument("--only", nargs="+", metavar="TITLE")
    parser.add_argument("--clip", action="store_true", help="time whole commands on a short clip instead")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    chosen = (case for case in cases(options) if not options.only or case.name in options.only)
    if options.clip:
        _time_clip(options, next(chosen))
        return
    systems = [OURS, PEER, *[BATCHED] * options.batched, *[EARLIER] * bool(options.earlier)]
    processes = {system: _started(system, options) for system in systems}
    results = defaultdict[str, dict[str, list[tuple[Errors, float, float]]]](lambda: defaultdict(list))
    for case in chosen:
        np.save(path := options.work / f"mix-{os.getpid()}.npy", case.audio)
        for system in (each for each in systems if each != EARLIER or case.language == ENGLISH):
            print(json.dumps([str(path), case.language]), file=processes[system].stdin, flush=True)
            text, language, seconds = json.loads(processes[system].stdout.readline())
            errors = word_errors(case.lyrics, text, case.language)
            print(
                f"{case.name}, {system}: {errors.total} errors, {seconds:.1f} s, {language}", file=sys.stderr
            )
            for group in case.groups:
                results[group][system].append((errors, len(case.audio) / SPEECH_RATE, seconds))
    rows = []
    for group, by_system in results.items():
        for system, own in by_system.items():
            errors, lengths, seconds = zip(*own, strict=True)
            figures = (
                pooled(errors).total,
                f"{pooled(errors).rate:.1%}",
                f"{sum(lengths) / sum(seconds):.2f}×",
            )
            rows.append([group, system, *map(str, (len(own), *figures))])
    print_table(["Songs", "System", "Count", "Errors", "WER", "Times real time"], rows)
    for process in processes.values():
        process.communicate()


if __name__ == "__main__":
    main()
