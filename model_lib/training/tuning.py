"""Scores a model on dev, with the thresholds that do best there."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from model_lib.config import Thresholds
from model_lib.extractors.base import Extractor
from model_lib.extractors.dual_mrc import LEFT, RIGHT, Answers, Aspects, DualMrcExtractor
from model_lib.extractors.found import Found
from model_lib.ragged import Array
from model_lib.scoring import GIVEN_ASPECT_TASKS, MATCH_OF_STYLE, score
from model_lib.text.tokens import Windows

_COMPLAINT_WEIGHT = 0.25  # a missed complaint is the costliest error, so negative F1 also counts on its own
_CONFIDENCES = np.arange(0.2, 0.91, 0.05).round(2)
_LEFT_RISES = np.arange(0, 4.1, 0.25)

Measure = Callable[..., float]


def tune(extractor: Extractor, dev: pa.Table, task: str, split: bool) -> tuple[Thresholds, float]:
    """Returns the thresholds and their F1."""
    texts = dev["text"].to_pylist()
    windows = extractor.windows(texts, split and task not in GIVEN_ASPECT_TASKS)
    match = MATCH_OF_STYLE[extractor.style]

    def f1(found: Found, task: str = task, sentiment: str | None = None) -> float:
        return score(dev, extractor.labelled(texts, windows, found), task, match, sentiment).f1

    if isinstance(extractor, DualMrcExtractor):
        thresholds, found = _tune_dual_mrc(extractor, windows, dev if task in GIVEN_ASPECT_TASKS else None, f1)
    else:
        thresholds, found = _tune_ote_mtl(replace(extractor, min_confidence=1e-6).find(windows), extractor, f1)
    return thresholds, f1(found)


def _tune_ote_mtl(candidates: Found, extractor: Extractor, f1: Measure) -> tuple[Thresholds, Found]:
    labels = extractor.config.labels
    if extractor.config.as_published:
        return dict.fromkeys(labels, 0.0), candidates

    def kept(thresholds: Thresholds) -> Found:
        return candidates.take(
            candidates.confidence >= np.array([*thresholds.values()], np.float32)[candidates.sentiment]
        )

    def worth(thresholds: Thresholds) -> float:
        found = kept(thresholds)
        return f1(found) + _COMPLAINT_WEIGHT * f1(found, sentiment="negative")

    best = dict.fromkeys(labels, 0.5)
    for label in labels:
        best[label] = _peak(_CONFIDENCES, [worth(best | {label: value}) for value in _CONFIDENCES])
    return best, kept(best)


def _tune_dual_mrc(
    extractor: DualMrcExtractor, windows: Windows, given: pa.Table | None, f1: Measure
) -> tuple[Thresholds, Found]:
    if given is None:
        left_answers = extractor.ask_left(windows)
        left_grid = _logit_grid(left_answers, LEFT)
        left = _peak(
            left_grid, [f1(extractor.aspects(windows, left_answers, at).found(windows), "ae") for at in left_grid]
        )
        aspects = extractor.aspects(windows, left_answers, left)
    else:
        left, aspects = 0.0, extractor.given_aspects(windows, given)
    answers = extractor.ask_right(windows, aspects)
    grid = _logit_grid(answers, RIGHT)
    right = _peak(grid, [f1(extractor.opinions(windows, aspects, answers, at)) for at in grid])

    def with_left_raised(rise: float) -> Found:
        rows = np.flatnonzero(aspects.margin >= rise)
        kept = Aspects(aspects.window[rows], aspects.span[:, rows], aspects.margin[rows] - rise)
        return extractor.opinions(windows, kept, answers.take(rows), right)

    # A doubtful aspect can bring several wrong triplets, so the bar that is best for aspects is often too low.
    rises = _LEFT_RISES if given is None and not extractor.config.as_published else _LEFT_RISES[:1]
    rise = _peak(rises, [f1(with_left_raised(rise)) for rise in rises])
    return {"left": round(left + rise, 2), "right": right}, with_left_raised(rise)


def _logit_grid(answers: Answers, side: slice) -> Array:
    """Logits have no fixed scale, so the grid spans those of the likeliest fifth of the tokens."""
    logits = answers.sentence.values[:, side]
    if not len(logits):
        return np.zeros(1)
    low, high = np.quantile(logits, [0.8, 0.995], axis=0).sum(axis=1)
    return np.linspace(low, high, 32).round(2)


def _peak(grid: Array, scores: Iterable[float]) -> float:
    """The best point after smoothing, since a small dev set has accidental peaks. Ties go to the grid's middle."""
    smooth = np.convolve(np.pad(list(scores), 2, "edge"), [1, 2, 3, 2, 1], "valid")
    return float(grid[np.lexsort([np.abs(np.arange(len(grid)) - len(grid) // 2), -smooth])[0]])
