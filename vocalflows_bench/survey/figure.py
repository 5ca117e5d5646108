"""The thesis's Figure 9, with intervals and with the baseline asked every question."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from vocalflows_bench.figures import png_bytes
from vocalflows_bench.survey.analysis import Findings
from vocalflows_bench.survey.participants import EXACT, MELODY, RECOGNITION, WORDS
from vocalflows_bench.survey.study import BASELINE, TAKE

Series = tuple[str, str, str, str]  # measure, method, label, colour

_RATINGS = (
    (RECOGNITION, TAKE, "Recognition, takes", "#3b55b5"),
    (RECOGNITION, BASELINE, "Recognition, baseline", "#aab6e6"),
    (MELODY, TAKE, "Melody, takes", "#c2620a"),
    (MELODY, BASELINE, "Melody, baseline", "#f2c79b"),
)
_TRANSCRIPTS = (
    (EXACT, TAKE, "Whole lyric, takes", "#1b7765"),
    (EXACT, BASELINE, "Whole lyric, baseline", "#a3d4ca"),
    (WORDS, TAKE, "Words, takes", "#7a3e9d"),
    (WORDS, BASELINE, "Words, baseline", "#d2b6e3"),
)
_BAR = 0.2


def _bars(axes: Axes, findings: Findings, series: Sequence[Series], factor: float) -> None:
    handles = []
    for number, (measure, method, label, colour) in enumerate(series):
        handles.append(Patch(color=colour, label=label))
        for place, lyric in enumerate(findings.lyrics):
            x = place + _BAR * (number - (len(series) - 1) / 2)
            if (estimate := lyric.scores[measure][method]) is None:
                axes.text(x, 0, " no answers", rotation=90, ha="center", va="bottom", size=7, color="#667")
                continue
            axes.bar(x, factor * estimate.value, _BAR * 0.92, color=colour)
            if estimate.interval:
                low, high = estimate.interval
                axes.vlines(x, factor * low, factor * high, color="#1d2330", linewidth=1)
    labels = [textwrap.fill(lyric.text, 14) for lyric in findings.lyrics]
    axes.set_xticks(range(len(labels)), labels, parse_math=False)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(handles=handles, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def figure_png(findings: Findings) -> bytes:
    figure = Figure(figsize=(max(11, 2.4 * len(findings.lyrics)), 4.6), layout="constrained")
    ratings, transcripts = figure.subplots(1, 2)
    _bars(ratings, findings, _RATINGS, 1)
    ratings.set(ylim=(0.8, 5.05), yticks=range(1, 6), ylabel="Mean rating, 1 to 5")
    ratings.set_title("(a) Ratings", pad=44)
    _bars(transcripts, findings, _TRANSCRIPTS, 100)
    transcripts.set(ylim=(0, 101), ylabel="Written down right, %")
    transcripts.set_title("(b) First hearings", pad=44)
    figure.supxlabel(f"Participants: {findings.musicians.participants}. Lines are 95% intervals.", size=9)
    return png_bytes(figure)
