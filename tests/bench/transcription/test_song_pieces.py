from itertools import pairwise

import numpy as np
import pytest

from vocalflows_bench.transcription.pieces import sung_pieces

RATE = 16_000


def planted(seed):
    """Noise for lines, with breaths and now and then a solo between them."""
    rng, lines, now = np.random.default_rng(seed), [], 0.0
    for _ in range(rng.integers(1, 40)):
        now += rng.uniform(8, 20) if rng.random() < 0.1 else rng.uniform(0.5, 1.5)
        lines.append((now, now := now + rng.uniform(1, 3.5)))
    vocals = rng.normal(0, 1e-4, round((now + 1) * RATE)).astype(np.float32)
    for start, end in lines:
        vocals[round(start * RATE) : round(end * RATE)] *= 1000
    return lines, vocals, vocals + rng.normal(0, 0.05, len(vocals)).astype(np.float32)


@pytest.mark.parametrize("longest", [15, 30])
@pytest.mark.parametrize("seed", range(8))
def test_every_line_lies_whole_in_one_piece(seed, longest):
    lines, vocals, mix = planted(seed)
    pieces = sung_pieces(mix, vocals, longest)
    assert all(0 < end - start <= longest for start, end in pieces)
    assert all(first[1] <= second[0] for first, second in pairwise(pieces))
    for start, end in lines:
        assert sum(a <= start + 0.03 and end - 0.03 <= b for a, b in pieces) == 1
    for (_, rest), (resumed, _) in pairwise(lines):
        if resumed - rest > 8:
            assert not any(a < (rest + resumed) / 2 < b for a, b in pieces)


def test_singing_without_a_breath_is_cut_and_none_is_lost():
    drone = np.random.default_rng(0).normal(0, 0.1, 100 * RATE).astype(np.float32)
    for vocals in (drone, None):
        pieces = sung_pieces(drone, vocals, 30)
        assert [start for start, _ in pieces] == [0, *(end for _, end in pieces[:-1])]
        assert pieces[-1][1] == 100 and max(end - start for start, end in pieces) <= 30


@pytest.mark.parametrize("samples", [0, 10, 400, 5 * RATE])
def test_silence_has_no_pieces(samples):
    silence = np.zeros(samples, np.float32)
    assert sung_pieces(silence, None, 30) == sung_pieces(silence, silence, 30) == []


def test_what_a_separator_let_through_is_no_voice():
    band = np.random.default_rng(0).normal(0, 0.1, 20 * RATE).astype(np.float32)
    assert sung_pieces(band, band / 50, 30) == []
