"""A group's figures in words."""

from statistics import fmean

from vocalflows_bench.flows.measuring import FlowGroup, Rate


def rate_text(rate: Rate) -> str:
    if rate.interval is None:
        return f"{rate.wer:.1%}"
    low, high = rate.interval
    return f"{rate.wer:.1%} ({100 * low:.0f} to {100 * high:.0f})"


def _values(group: FlowGroup, measure: str) -> list[float]:
    return [value for own in group.suggestions if (value := getattr(own.variety, measure)) is not None]


def facts(group: FlowGroup) -> dict[str, str]:
    """Variety is the mean over suggestions. A measure that none of them has is left out."""
    takes = [len(own.errors) for own in group.suggestions]
    found = {"Lyrics, suggestions, takes": f"{group.lyrics}, {len(takes)}, {sum(takes)}"}
    for name, rate in (("first take", group.first_take), ("all takes", group.all_takes)):
        found[f"WER, {name}"] = f"{rate_text(rate)} of {rate.words:,} words"
    for name in ("takes", "tunes", "rhythms"):
        if counts := _values(group, f"distinct_{name}"):
            found[f"Distinct {name}"] = f"{fmean(counts):.1f} of {fmean(takes):.3g}"
    if shares := _values(group, "mean_shared"):
        most = max(_values(group, "most_shared"))
        found["Segments shared by two takes"] = f"{fmean(shares):.0%}, at most {most:.0%}"
    if scores := _values(group, "audio_similarity"):
        found["Audio similarity of two takes"] = f"{fmean(scores):.2f} (1 for copies)"
    return found
