"""Paths through a left-to-right chain of states, for words and for phonemes alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
Emissions = Callable[[int], NDArray[np.floating]]  # every state's log score on a frame

# Back-pointers cost a byte a state a frame. Beyond this many, blocks are worked out a second time.
_POINTER_BYTES = 200_000_000


@dataclass(frozen=True)
class Chain:
    """A path stays in a state, steps to the next, or leaps over one at the target's `leap_cost`.

    `gaps` are states, the first and the last among them, between which a path may also jump forward
    within one frame, at the cost of the difference in their `gap_toll`. A path starts and ends in a gap.
    """

    leap_cost: Scores
    gaps: NDArray[np.intp]
    gap_toll: Scores

    def part(self, states: slice) -> "Chain":
        inside = (states.start <= self.gaps) & (self.gaps < states.stop)
        return Chain(self.leap_cost[states], self.gaps[inside] - states.start, self.gap_toll[inside])


@dataclass(frozen=True)
class Band:
    """The states, from a gap to a gap, that a path may be in during some frames."""

    frames: range
    states: slice


def _advance(
    chain: Chain, score: Scores, emissions: Emissions, frames: range
) -> tuple[Scores, NDArray[np.uint8], NDArray[np.intp]]:
    moves = np.zeros((len(frames), len(score)), np.uint8)
    jumps = np.zeros((len(frames), len(chain.gaps)), np.intp)
    for frame, move, jump in zip(frames, moves, jumps, strict=True):
        best = score.copy()
        np.greater(score[:-1], score[1:], out=move[1:], casting="unsafe")
        np.maximum(score[:-1], score[1:], out=best[1:])
        leap = score[:-2] - chain.leap_cost[2:]
        move[2:][leap > best[2:]] = 2
        np.maximum(best[2:], leap, out=best[2:])
        score = best + emissions(frame)
        level = score[chain.gaps] + chain.gap_toll
        reach = np.maximum.accumulate(level)
        np.maximum.accumulate(np.where(level >= reach, chain.gaps, 0), out=jump)
        score[chain.gaps] = reach - chain.gap_toll
    return score, moves, jumps


def _trace_back(chain: Chain, entry: Scores, emissions: Emissions, frames: range, state: int) -> list[int]:
    """The path that ends `frames` in `state`: the state that it enters them from, then one for each."""
    _, moves, jumps = _advance(chain, entry, emissions, frames)
    gap_number = {gap: number for number, gap in enumerate(chain.gaps.tolist())}
    states = []
    for row in reversed(range(len(frames))):
        if state in gap_number:
            state = int(jumps[row, gap_number[state]])
        states.append(state)
        state -= int(moves[row, state])
    return [state, *reversed(states)]


def best_path(chain: Chain, emissions: Emissions, frames: int) -> NDArray[np.intp]:
    """The state of each frame."""
    everything = Band(range(frames), slice(0, len(chain.leap_cost)))
    return best_path_within(chain, lambda _, frame: emissions(frame), [everything])


def best_path_within(
    chain: Chain, emissions: Callable[[slice, int], NDArray[np.floating]], bands: Sequence[Band]
) -> NDArray[np.intp]:
    """The best path that keeps to `bands`. Each shares a gap with the next, and the last has the end."""
    blocks = []
    for band in bands:
        step = max(1, _POINTER_BYTES // (band.states.stop - band.states.start))
        blocks += [Band(band.frames[at : at + step], band.states) for at in range(0, len(band.frames), step)]
    score = np.full(len(chain.leap_cost), -np.inf)
    score[chain.gaps] = -chain.gap_toll
    entries = []
    for block in blocks:
        entries.append(score[block.states].copy())
        if block is not blocks[-1]:
            score.fill(-np.inf)
            own = partial(emissions, block.states)
            score[block.states] = _advance(chain.part(block.states), entries[-1], own, block.frames)[0]
    path = np.empty(bands[-1].frames.stop, np.intp)
    state = len(score) - 1
    for block in reversed(blocks):
        first, own = block.states.start, partial(emissions, block.states)
        traced = _trace_back(chain.part(block.states), entries.pop(), own, block.frames, state - first)
        state, path[block.frames] = first + traced[0], first + np.array(traced[1:])
    return path


def entry_scores(
    leap_cost: Scores, emissions: Callable[[Band], Scores], bands: Sequence[Band], marked: NDArray[np.intp]
) -> list[tuple[NDArray[np.intp], Scores]]:
    """Forward-backward, with no jumps: the summed score of all the paths that enter a state on a frame.

    For each band, it gives the indices into `marked` of its states, and their log scores by frame.
    """

    def neighbours(score: Scores, band: Band, step: int) -> tuple[Scores, Scores, Scores]:
        """Views of the band's states, and of those one and two away. `score` has two more at each end."""
        first, last = band.states.start + 2, band.states.stop + 2
        return score[first:last], score[first + step : last + step], score[first + 2 * step : last + 2 * step]

    found, score = [], np.full(len(leap_cost) + 4, -np.inf)
    score[2] = 0
    for band in bands:
        indices = np.arange(*np.searchsorted(marked, [band.states.start, band.states.stop]))
        own, before, two_before = neighbours(score, band, -1)
        rows, leap = emissions(band), leap_cost[band.states]
        for row in rows:
            arriving = np.logaddexp(before, two_before - leap)
            own[:] = np.logaddexp(own, arriving) + row
            row += arriving
            score[band.states.start : band.states.start + 2] = -np.inf
        found.append((indices, rows[:, marked[indices] - band.states.start]))

    score, leap_cost = np.full(len(leap_cost) + 4, -np.inf), np.append(leap_cost, [np.inf, np.inf])
    score[-3] = 0
    for band, (indices, scores) in zip(reversed(bands), reversed(found), strict=True):
        own, after, two_after = neighbours(score, band, 1)
        rows, leap = emissions(band), leap_cost[2:][band.states]
        for row in rows[::-1]:
            onward = np.logaddexp(own, np.logaddexp(after, two_after - leap))
            own[:], row[:] = onward + row, onward
            score[band.states.stop + 2 : band.states.stop + 4] = -np.inf
        scores += rows[:, marked[indices] - band.states.start]
    return found


def frames_by_label(labels: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """The frames of each word or phoneme, from a path's label for each frame. -1 is no label."""
    frames = np.flatnonzero(labels >= 0)
    return np.split(frames, np.flatnonzero(np.diff(labels[frames])) + 1) if len(frames) else []
