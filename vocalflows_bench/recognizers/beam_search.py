"""Beam search for a batch of clips. A clip leaves the batch when it is done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import torch


class Decoder(Protocol):
    def step(self, tokens: torch.Tensor) -> torch.Tensor: ...

    def keep(self, rows: list[int], clips: list[int]) -> None: ...

    def focus(self) -> list[float]:
        """How much each row's last logits rest on one moment of its clip, from 0 to 1."""
        ...


@dataclass(frozen=True)
class Hypothesis:
    """`tokens` lack the end token, and `log_prob` counts it. `focus` is the decoder's for each token."""

    tokens: tuple[int, ...] = ()
    log_prob: float = 0.0
    focus: tuple[float, ...] = ()


class Rules(Protocol):
    @property
    def end(self) -> int: ...

    def allowed(
        self, clips: Sequence[int], written: Sequence[tuple[int, ...]], logits: torch.Tensor
    ) -> torch.Tensor:
        """Each row's logits, less what may not follow its tokens. Sooner or later, only the end may."""
        ...

    def merit(self, hypothesis: Hypothesis) -> float: ...


def beam_search(decoder: Decoder, logits: torch.Tensor, rules: Rules, beams: int) -> list[Hypothesis]:
    """The best hypothesis of each clip, from the `logits` that follow its prompt."""
    finished: list[list[Hypothesis]] = [[] for _ in logits]
    alive = {clip: [Hypothesis()] for clip in range(len(logits))}
    while True:
        rows = [(clip, hypothesis) for clip, own in alive.items() for hypothesis in own]
        allowed = rules.allowed([clip for clip, _ in rows], [h.tokens for _, h in rows], logits).log_softmax(
            -1
        )
        totals = allowed + torch.tensor([[h.log_prob] for _, h in rows], device=logits.device)
        best = totals.view(len(alive), -1).topk(2 * beams)
        width, vocabulary = len(rows) // len(alive), logits.shape[1]
        going_on, parents, places, focus = {}, [], [], decoder.focus()
        for place, (clip, scores, indices) in enumerate(
            zip(alive, best.values.tolist(), best.indices.tolist(), strict=True)
        ):
            children: list[tuple[int, Hypothesis]] = []
            for score, index in zip(scores, indices, strict=True):
                if len(children) == beams or score == -torch.inf:
                    break
                row, token = place * width + index // vocabulary, index % vocabulary
                parent = rows[row][1]
                if token == rules.end:
                    finished[clip].append(replace(parent, log_prob=score))
                else:
                    child = Hypothesis((*parent.tokens, token), score, (*parent.focus, focus[row]))
                    children.append((row, child))
            # Many short hypotheses may end while the best one is still being sung.
            leader = max(map(rules.merit, finished[clip]), default=-torch.inf)
            if children and (len(finished[clip]) < beams or rules.merit(children[0][1]) > leader):
                row, first = children[0]
                children += [(row, replace(first, log_prob=-torch.inf))] * (beams - len(children))
                going_on[clip] = [child for _, child in children]
                parents += [row for row, _ in children]
                places.append(place)
        if not (alive := going_on):
            return [max(own, key=rules.merit) for own in finished]
        decoder.keep(parents, places)
        last = [hypothesis.tokens[-1] for own in alive.values() for hypothesis in own]
        logits = decoder.step(torch.tensor(last, device=logits.device))
