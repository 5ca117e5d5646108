"""The best path through a left-to-right chain of states, for words and for phonemes alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]

# Back-pointers cost a byte a state a frame. Beyond this many, blocks are worked out a second time.
_POINTER_BYTES = 200_000_000


@dataclass(frozen=True)
class Chain:
    """A path stays in a state, steps to the next, or leaps over one at the target's `leap_cost`.

    `gaps` are states, the first and the last among them, between which a path may also jump forward
    in no time, for the difference in their `gap_toll`. A path starts and ends in a gap.
    """

    leap_cost: Scores
    gaps: NDArray[np.intp]
    gap_toll: Scores


def _advance(
    chain: Chain, score: Scores, emissions: Callable[[int], NDArray[np.floating]], frames: range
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


def best_path(
    chain: Chain, emissions: Callable[[int], NDArray[np.floating]], frames: int
) -> NDArray[np.intp]:
    """The state of each frame. `emissions(frame)` gives every state's log score on that frame."""
    size = len(chain.leap_cost)
    step = max(1, _POINTER_BYTES // size)
    blocks = [range(first, min(first + step, frames)) for first in range(0, frames, step)]
    entries = [np.full(size, -np.inf)]
    entries[0][chain.gaps] = -chain.gap_toll
    for block in blocks[:-1]:
        entries.append(_advance(chain, entries[-1], emissions, block)[0])
    gap_number = {state: number for number, state in enumerate(chain.gaps.tolist())}
    path = np.empty(frames, np.intp)
    state = size - 1
    for block, entry in reversed(list(zip(blocks, entries, strict=False))):
        _, moves, jumps = _advance(chain, entry, emissions, block)
        for row, frame in reversed(list(enumerate(block))):
            if state in gap_number:
                state = int(jumps[row, gap_number[state]])
            path[frame] = state
            state -= int(moves[row, state])
    return path
