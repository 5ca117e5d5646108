"""A result in words, for the terminal and the report."""

from vocalflows_bench.benchmark.records import Result
from vocalflows_bench.corpora import official_name
from vocalflows_bench.corpora.records import BY_ALIGNER, BY_PEOPLE

# With fewer groups, a bootstrap interval is far too narrow.
FEW_GROUPS = 10
TRAINED = {True: "YES", False: "no", None: "unknown"}
_TIMED_BY = {BY_PEOPLE: "people", BY_ALIGNER: "our aligner"}


def one_line(text: str) -> str:
    """Without the control characters that could redraw a terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}%"


def with_interval(rate: float, interval: tuple[float, float] | None) -> str:
    return percent(rate) + (f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else "")


def set_title(result: Result) -> str:
    """A set is official by its fingerprints, never by what it calls itself."""
    if result.fingerprint == result.scored_fingerprint and (name := official_name(result.fingerprint)):
        return name
    letters = "".join(filter(str.isalpha, result.test_set.lower()))
    is_lookalike = "opensongs" in letters or "official" in letters
    return f"Unofficial set {result.scored_fingerprint[:8]}" + (
        "" if is_lookalike else f": {result.test_set}"
    )


def speed(result: Result) -> str:
    if result.times_real_time is None or result.hardware is None:
        return ""
    return f"{result.times_real_time:.1f}× real time on {result.hardware}"


def facts(result: Result) -> dict[str, str]:
    model, words, groups = result.model, result.words, len(result.groups)
    alt_wer = (result.alt_eval or {}).get("WER")
    found = {
        "Model": ", ".join(
            filter(None, [model.name, model.revision.removeprefix("sha256:")[:12], model.precision])
        ),
        "Test set": f"{set_title(result)}; {len(result.songs):,} recordings, {words.length:,} words",
        "Task": f"{result.task}, on the {result.audio}",
        "Separator": result.separator,
        "Times by": _TIMED_BY.get(result.times, "") if result.task != "song" else "",
        "WER": with_interval(result.wer, result.wer_interval),
        "CER": with_interval(result.cer, result.cer_interval),
        "Intervals": f"95%, by bootstrap over {groups} songs or singers"
        + (": too few, so the true range is wider" if groups < FEW_GROUPS else "")
        if groups > 1
        else "none: they need two songs or singers",
        "Errors": f"{words.substitutions:,} substituted, {words.deletions:,} deleted, "
        f"{words.insertions:,} inserted",
        "alt-eval WER": "it cannot score these texts" if alt_wer is None else percent(alt_wer),
        "Speed": speed(result),
        "Trained on test songs": TRAINED[result.trained_on_test],
    }
    return {name: value for name, value in found.items() if value}
