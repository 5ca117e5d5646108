"""How well backing tracks and sung tunes are heard.

python -m benchmarks.listening SHARED

SHARED has songs/ with vocal stems, reference/charts/ with their UltraStar charts, and clips/.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import mido
import numpy as np
from mir_eval.transcription import precision_recall_f1_overlap

from benchmarks.common import print_table
from tests.ga.synthetic_music import loop
from vocalflows_data.audio import MIX_RATE, SPEECH_RATE, Samples, cut, shifted
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.audio.pitch import hertz
from vocalflows_data.lyrics.ultrastar import chart_headers
from vocalflows_ga.music.backing import Heard, hear_backing
from vocalflows_ga.music.harmony import Key, best_key, parse_key
from vocalflows_ga.music.midi_tune import read_tune
from vocalflows_ga.music.notes import parse_meter
from vocalflows_ga.music.sung_tune import SungNote, hear_tune, sung_notes

PITCHED_ROW = re.compile(r"^[:*] *(-?\d+) +(\d+) +(-?\d+) ?(.*)", re.MULTILINE)
# Each opens on its tonic.
PROGRESSIONS = ("C G Am F", "Em C G D", "Bb Gm Cm F", "F#m Bm C# F#m", "A D A E", "Fm Db Ab Eb")
NEAR_SECONDS = 0.05
EXCERPT_SECONDS = 30


@dataclass(frozen=True)
class Chart:
    header_bpm: float
    notes: list[SungNote]

    @property
    def bpm(self) -> float:
        """From 80 to 160, by the rate at which the onsets best repeat. #BPM may be only an editor's grid."""
        rates, starts = np.arange(120, 480, 0.02), [note.start for note in self.notes]
        rate = rates[np.abs(np.exp(2j * np.pi * np.outer(rates / 60, starts)).sum(axis=1)).argmax()].round(1)
        return float(rate / 2 ** np.ceil(np.log2(rate / 160.5)))

    @property
    def weights(self) -> list[float]:
        return [sum(n.end - n.start for n in self.notes if n.midi % 12 == degree) for degree in range(12)]

    @property
    def key(self) -> Key:
        return best_key(self.weights, [[self.notes[-1].midi % 12], [self.notes[0].midi % 12]])


def read_chart(path: Path) -> Chart:
    text = path.read_text("utf-8", errors="replace")
    bpm, gap = (float(chart_headers(text)[name].replace(",", ".")) for name in ("BPM", "GAP"))
    notes: list[SungNote] = []
    for beat, length, pitch, syllable in PITCHED_ROW.findall(text):
        start, end = (gap / 1000 + at * 15 / bpm for at in (int(beat), int(beat) + int(length)))
        if syllable.strip() == "~" and notes and notes[-1].midi == int(pitch):
            start = notes.pop().start
        notes.append(SungNote(start, end, int(pitch)))
    return Chart(bpm, notes)


def same_tempo(heard: float | None, true: float, within: float = 0.02) -> bool:
    """Double and half count."""
    return heard is not None and any(abs(heard / (true * factor) - 1) <= within for factor in (0.5, 1, 2))


def same_key(heard: Key | None, true: Key) -> bool:
    """The relative key counts."""
    return heard is not None and {*heard.pitch_classes} == {*true.pitch_classes}


def in_order(true: Sequence[int], heard: Sequence[int]) -> int:
    """The length of their longest common subsequence."""
    row = np.zeros(len(heard) + 1, int)
    for pitch in true:
        row[1:] = np.maximum.accumulate(np.maximum(row[1:], row[:-1] + np.equal(heard, pitch)))
    return int(row[-1])


def counts(results: Sequence[Sequence[bool]]) -> list[str]:
    return [f"{sum(column)} of {len(column)}" for column in zip(*results, strict=True)]


def accompaniment(stem: Path) -> Samples:
    name = stem.name.removesuffix(".vocals.ogg")
    (path,) = (path for suffix in (".mp3", ".ogg") if (path := stem.with_name(name + suffix)).exists())
    mix = read_audio(path, MIX_RATE)
    return mix - shifted(read_audio(stem, MIX_RATE), 0, len(mix))


def cut_results(samples: Samples, whole: Heard, bars: int, early: float) -> list[list[bool]]:
    """Three cuts, on the bar lines heard in the whole track or `early` bars before them."""
    assert whole.bpm and whole.key
    bar, results = 240 / whole.bpm, []
    for share in (0.2, 0.4, 0.6):
        line = whole.downbeat + bar * 4 * round(share * len(samples) / MIX_RATE / bar / 4)
        heard = hear_backing(cut(samples, MIX_RATE, line - early * bar, line + bars * bar), MIX_RATE)
        error = heard.downbeat - early * bar
        on_beat, on_bar = (
            abs((error + step / 2) % step - step / 2) < NEAR_SECONDS for step in (bar / 4, bar)
        )
        tempos = [same_tempo(heard.bpm, whole.bpm, within) for within in (0.02, 0.0001)]
        results.append([*tempos, on_beat, on_bar, same_key(heard.key, whole.key)])
    return results


def measure_songs(charts: dict[Path, Chart]) -> None:
    rows, results, seconds, cost = [], [], 0.0, 0.0
    cuts: dict[tuple[int, float], list[list[bool]]] = {(4, 0): [], (8, 0): [], (8, 0.6): []}
    for stem, chart in charts.items():
        samples, started = accompaniment(stem), time.process_time()
        heard = hear_backing(samples, MIX_RATE)
        seconds, cost = seconds + len(samples) / MIX_RATE, cost + time.process_time() - started
        tempo, key = same_tempo(heard.bpm, chart.bpm), same_key(heard.key, chart.key)
        by_header = any(same_tempo(heard.bpm, chart.header_bpm / divisor) for divisor in (2, 4))
        results.append([tempo, key, tempo and key, by_header, by_header and key])
        in_key = sum(chart.weights[tone] for tone in heard.key.pitch_classes) if heard.key else 0
        tempos = [
            f"{chart.header_bpm:g}",
            f"{chart.bpm:.1f}",
            str(heard.bpm),
            "yes" if heard.is_steady else "no",
        ]
        keys = [str(chart.key), str(heard.key), f"{in_key / sum(chart.weights):.0%}"]
        rows.append([stem.name.removesuffix(".vocals.ogg"), *tempos, *keys])
        if heard.bpm and heard.key and heard.is_steady:
            for (bars, early), found in cuts.items():
                found += cut_results(samples, heard, bars, early)
    print_table(
        ["Song", "#BPM", "Chart's tempo", "Heard", "Steady", "Chart's key", "Heard", "Sung in it"], rows
    )
    print_table(["Tempo", "Key", "Both", "Tempo by #BPM over 2 or 4", "Both by #BPM"], [counts(results)])
    print(f"{240 * cost / seconds:.2f} s of CPU time for four minutes\n")
    print_table(
        ["Against the whole track", "Tempo", "Within 0.01%", "Beat", "Downbeat", "Key"],
        ([f"{bars + early:g} bars", *counts(found)] for (bars, early), found in cuts.items()),
    )


def measure_loops(rng: np.random.Generator) -> None:
    rows = []
    for bars in (1, 2, 4, 8):
        results = []
        for chords in PROGRESSIONS * 5:
            bpm, has_drums = round(rng.uniform(70, 170), 1), rng.random() < 0.7
            heard = hear_backing(loop(bpm, chords, bars, drums=has_drums, cents=rng.uniform(-30, 30)), 22_050)
            key = parse_key(chords.split()[0])
            exact = same_tempo(heard.bpm, bpm, 0.0001)
            results.append([exact, heard.bpm == bpm, heard.downbeat == 0, same_key(heard.key, key)])
        *rhythm, keys = counts(results)
        rows.append([str(bars), *rhythm, keys if bars >= 4 else ""])  # one or two chords fit several keys
    print_table(["Bars of a synthetic loop", "Within 0.01%", "Not double or half", "Downbeat", "Key"], rows)


def midi_notes(path: Path) -> list[SungNote]:
    starts: dict[int, float] = {}
    now, notes = 0.0, []
    for message in mido.MidiFile(path):
        now += message.time
        if message.type in ("note_on", "note_off") and message.note in starts:
            notes.append(SungNote(starts.pop(message.note), now, message.note))
        if message.type == "note_on" and message.velocity:
            starts[message.note] = now
    return notes


def measure_clip(recording: Path) -> None:
    written, started = read_tune(recording.with_suffix(".mid")), time.process_time()
    tune = hear_tune(recording)
    cost, samples = time.process_time() - started, read_audio(recording, SPEECH_RATE)
    right = in_order([note.midi for note in written.notes], [note.midi for note in tune.notes])
    bar = parse_meter(written.meter).bar_ticks
    empty = written.notes[0].onset // bar * bar
    placed = len({(n.onset - empty, n.midi) for n in written.notes} & {(n.onset, n.midi) for n in tune.notes})
    arrays = [
        array
        for notes in (midi_notes(recording.with_suffix(".mid")), sung_notes(samples))
        for array in (np.array([(n.start, n.end) for n in notes]), hertz([n.midi for n in notes]))
    ]
    rows = [
        ["Notes with the right pitch, in order", f"{right} of {len(written.notes)}"],
        ["Other notes", str(len(tune.notes) - right)],
        ["Notes on the MIDI file's tick too", f"{placed} of {len(written.notes)}"],
        ["Tempo, and the MIDI file's", f"{tune.bpm:g}, {written.bpm:g}"],
        ["Key, and the MIDI file's", f"{tune.key}, {written.key}"],
        ["CPU time", f"{cost:.2f} s for {len(samples) / SPEECH_RATE:.0f} s"],
    ]
    for within in (0.05, 0.1):
        precision, recall, *_ = precision_recall_f1_overlap(
            *arrays, onset_tolerance=within, offset_ratio=None
        )
        rows.append(
            [f"Precision, recall of pitch and onset to {within:g} s", f"{precision:.0%}, {recall:.0%}"]
        )
    print_table([recording.name, "Heard"], rows)


def measure_stems(charts: dict[Path, Chart], work: Path) -> None:
    """Charts give pitch in no particular octave."""
    totals = np.zeros(4)
    for stem, chart in charts.items():
        true = [note for note in chart.notes if note.end < chart.notes[0].start + EXCERPT_SECONDS]
        samples = cut(read_audio(stem, SPEECH_RATE), SPEECH_RATE, true[0].start - 0.3, true[-1].end + 0.1)
        (path := work / "excerpt.wav").write_bytes(encode_audio(samples, SPEECH_RATE, "wav"))
        tune = hear_tune(path)
        right = in_order([note.midi % 12 for note in true], [note.midi % 12 for note in tune.notes])
        totals += (right, len(true), len(tune.notes), same_tempo(tune.bpm, chart.bpm, 0.04))
    row = [f"{totals[0] / totals[1]:.0%}", f"{totals[0] / totals[2]:.0%}", f"{totals[3]:g} of {len(charts)}"]
    print_table(
        [f"Vocal stems, {EXCERPT_SECONDS} s each: recall in order", "Precision", "Tempo within 4%"], [row]
    )


def measure_singers(clips: Sequence[Path]) -> None:
    """Every clip has one tune of seven notes, which is taken to be the one most often heard."""
    heard = [sung_notes(read_audio(path, SPEECH_RATE)) for path in clips]
    tunes = Counter(tuple(note.midi - notes[-1].midi for note in notes) for notes in heard)
    usual = tunes.most_common(1)[0][0]
    right = sum(count * in_order(usual, tune) for tune, count in tunes.items())
    shares = [f"{right / total:.0%}" for total in (len(usual) * len(clips), sum(map(len, heard)))]
    print_table(
        ["RAVDESS: recall in order", "Precision", "Whole tune"],
        [[*shares, f"{tunes[usual]} of {len(clips)}"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    shared = parser.parse_args().shared
    paths = sorted((shared / "reference" / "charts").glob("*.txt"))
    if not paths:
        parser.error("SHARED has no reference/charts.")
    charts = {shared / "songs" / f"{path.stem}.vocals.ogg": read_chart(path) for path in paths}
    measure_songs(charts)
    measure_loops(np.random.default_rng(0))
    for recording in sorted((shared / "clips" / "csd").glob("*.wav")):
        measure_clip(recording)
    with TemporaryDirectory() as work:
        measure_stems(charts, Path(work))
    measure_singers(sorted((shared / "clips" / "ravdess").glob("*.flac")))


if __name__ == "__main__":
    main()
