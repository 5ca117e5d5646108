"""Our aligner beside stable-ts, on the same mixes and cores. Loading models and decoding audio are not timed.

python -m benchmarks.alignment_peer JAMENDO SONGS REFERENCES --work WORK --python PYTHON

PYTHON is of an environment with stable-ts and transformers 4.46, which conflict with our own versions.
"""

import json
import subprocess
import time

import numpy as np

from benchmarks.alignment import JAMENDO, MIXES, accuracy, argument_parser, cases
from benchmarks.common import print_table
from vocalflows_data.alignment import align_song, load_aligner
from vocalflows_data.alignment.result import TOLERANCE

_MODELS = ("base", "small")
# It answers each request with its words and their starts, and the seconds that it took.
_PEER = """
import json, sys, time, numpy, stable_whisper
answers, sys.stdout = sys.stdout, sys.stderr
model = stable_whisper.load_hf_whisper(sys.argv[1], device="cpu").as_vanilla_model()
print("ready", file=answers, flush=True)
for request in sys.stdin:
    path, text, language = json.loads(request)
    audio, started = numpy.load(path), time.perf_counter()
    words = [(w.word, w.start) for w in model.align(audio, text, language=language).all_words()]
    print(json.dumps([words, time.perf_counter() - started]), file=answers, flush=True)
"""


def _starts(written: list[str], found: list[tuple[str, float]]) -> np.ndarray:
    """Of the written words. stable-ts splits some at their punctuation."""
    by_character = [start for text, start in found for _ in "".join(text.split())]
    assert len(by_character) == sum(map(len, written))
    return np.array(by_character)[np.cumsum([0, *map(len, written[:-1])])]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--python", required=True)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth English song")
    options = parser.parse_args()
    every, aligner = list(cases(options)), load_aligner(options.aligner)
    chosen = [c for c in every if c.condition == JAMENDO] + [c for c in every if c.condition == MIXES][
        :: options.every
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    peers = {name: subprocess.Popen([options.python, "-c", _PEER, name], **pipes) for name in _MODELS}
    for peer in peers.values():
        peer.stdout.readline()
    if aligner.second:
        aligner.second()
    results: dict[tuple[str, str], list[tuple[np.ndarray, float]]] = {}
    for case in chosen:
        np.save(path := options.work / "mix.npy", mix := case.audio()[0])
        written = [token.text for line in case.lyrics.lines for token in line.tokens]
        for name, peer in peers.items():
            print(json.dumps([str(path), " ".join(written), case.language]), file=peer.stdin, flush=True)
            found, seconds = json.loads(peer.stdout.readline())
            own = results.setdefault((case.condition, f"stable-ts, whisper-{name}"), [])
            own.append((np.abs(_starts(written, found) - case.starts), seconds))
        started = time.perf_counter()
        starts = [
            word.start for word in align_song(mix, case.lyrics, aligner, language=case.language).words()
        ]
        own = results.setdefault((case.condition, "VocalFlows"), [])
        own.append((np.abs(starts - case.starts), time.perf_counter() - started))
    rows = []
    for names, own in results.items():
        errors, seconds = zip(*own, strict=True)
        misplaced = np.sum(np.concatenate(errors) > TOLERANCE)
        rows.append([*names, *accuracy(errors), str(misplaced), f"{sum(seconds):.0f} s"])
    print_table(["", "Aligner", "Songs", "Within 0.3 s", "Mean error", "Misplaced words", "Time"], rows)
    for peer in peers.values():
        peer.communicate()


if __name__ == "__main__":
    main()
