"""Labelled texts as the arrays that each network's loss takes."""

from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer

from model_lib.config import ModelConfig
from model_lib.extractors import dual_mrc, ote_mtl
from model_lib.labelled import flat
from model_lib.labelled.flat import NULL
from model_lib.loading import usable_cores
from model_lib.ragged import Array, Ragged
from model_lib.text.tokens import Windows, cut_windows
from model_lib.training.data import TrainingSet
from model_lib.training.options import TrainingOptions
from schemas.labelled import SENTIMENTS

Batch = dict[str, Array]
_MAX_LINKS = 12
_INTENSIFIERS = frozenset(["very", "really", "so", "extremely", "super", "absolutely", "quite", "pretty", "totally"])


class Examples(Protocol):
    lengths: Array  # of each example's longest sequence
    epoch: Array  # the examples of one pass, with repeats

    def batch(self, rows: Array, width: int) -> Batch: ...


def make_examples(
    sets: list[TrainingSet], config: ModelConfig, tokenizer: Tokenizer, options: TrainingOptions
) -> Examples:
    return (LinkExamples if config.architecture == "ote-mtl" else MrcExamples)(sets, config, tokenizer, options)


def _epoch(sets: list[TrainingSet], sizes: list[int]) -> Array:
    return np.repeat(np.arange(sum(sizes)), np.repeat([part.times for part in sets], sizes))


class LinkExamples:
    """One example per window, with its links in every style."""

    def __init__(self, sets: list[TrainingSet], config: ModelConfig, tokenizer: Tokenizer, options: TrainingOptions):
        def encode(part: TrainingSet) -> tuple[Ragged, Batch]:
            windows = cut_windows(part.texts, tokenizer, config.window_tokens, split=False)
            shape = len(windows), len(config.styles), _MAX_LINKS
            labels: Batch = {
                "links": np.zeros((*shape, 5), np.int16),
                "confidence": np.zeros(shape, np.float32),
                "labelled": np.tile([style in part.tables for style in config.styles], (len(windows), 1)),
            }
            for style, table in part.tables.items():
                window, slot, links, confidence = _links(
                    windows, table, options.trim_intensifiers and style == "phrases"
                )
                at = window, config.styles.index(style), slot
                labels["links"][at], labels["confidence"][at] = links, confidence
            return ote_mtl.model_input(windows, config), labels

        with ThreadPoolExecutor(usable_cores()) as pool:
            ids, labels = zip(*pool.map(encode, sets), strict=True)
        self._ids = Ragged.stacked(ids)
        self._labels = {name: np.concatenate([part[name] for part in labels]) for name in labels[0]}
        self.lengths, self.epoch = self._ids.lengths, _epoch(sets, [len(part) for part in ids])

    def batch(self, rows: Array, width: int) -> Batch:
        ids, mask = self._ids.padded(rows, width)
        return {"ids": ids, "mask": mask} | {name: values[rows] for name, values in self._labels.items()}


def _links(windows: Windows, table: pa.Table, trim_intensifiers: bool) -> tuple[Array, Array, Array, Array]:
    """Each triplet's window, its slot there, its five numbers as the loss takes them, and its confidence."""
    triplets, confidence = flat.flat_triplets(table), flat.confidences(table)
    complete = (triplets[flat.OPINION_START] != NULL) & (triplets[flat.SENTIMENT] != NULL)
    (text, aspect_start, aspect_end, *opinion_span, sentiment), confidence = triplets[:, complete], confidence[complete]
    aspect = np.stack(windows.tokens(text, np.maximum(aspect_start, 0), np.maximum(aspect_end, 1)))
    opinion = np.stack(windows.tokens(text, *opinion_span))
    if trim_intensifiers:
        word = windows.word_of[opinion[0]]
        intense = np.array([form.lower() in _INTENSIFIERS for form in windows.words.forms])[windows.words.form[word]]
        following = windows.word_tokens.offsets[word + 1]
        opinion[0] = np.where(intense & (following <= opinion[1]), following, opinion[0])

    window = windows.owner(opinion[1])
    start, end = windows.start[window], windows.end[window]
    implicit = aspect_start == NULL
    visible = implicit | ((aspect[0] >= start) & (aspect[1] < end))
    links = np.vstack([np.where(implicit, 0, aspect - start + 1), np.maximum(opinion - start + 1, 1), sentiment]).T

    order = np.lexsort([-confidence, window])
    order = order[visible[order]]
    slot = np.arange(len(order)) - np.searchsorted(window[order], window[order])
    order, slot = order[slot < _MAX_LINKS], slot[slot < _MAX_LINKS]
    return window[order], slot, links[order], confidence[order]


class MrcExamples:
    """One example per row of MRC_EXAMPLES: a left and a right question. An overlong text keeps its first window."""

    def __init__(self, sets: list[TrainingSet], config: ModelConfig, tokenizer: Tokenizer, options: TrainingOptions):
        tables = [table for part in sets for table in part.tables.values()]
        pieces = [table.slice(first, 50_000) for table in tables for first in range(0, len(table), 50_000)]
        with ThreadPoolExecutor(usable_cores()) as pool:
            left, right = zip(*pool.map(lambda piece: _questions(piece, config, tokenizer), pieces), strict=True)
        self._questions = Ragged.stacked(left + right)
        table = pa.concat_tables(tables)
        self._asked = table["right_query"].is_valid().to_numpy()
        self._sentiment = (
            pc.index_in(table["sentiment"], pa.array(SENTIMENTS)).fill_null(-1).to_numpy().astype(np.int64)
        )
        self._loss_weights = np.array(options.loss_weights, np.float32)
        self.lengths = self._questions.lengths.reshape(2, -1).max(axis=0)
        self.epoch = _epoch(sets, [len(table) for table in tables])

    def batch(self, rows: Array, width: int) -> Batch:
        packed, mask = self._questions.padded(np.concatenate([rows, rows + len(self.lengths)]), width)
        return {
            "ids": packed >> 2,
            "mask": mask,
            "answers": np.stack([packed & 1, packed & 2], axis=2) > 0,
            "asked": self._asked[rows],
            "sentiment": self._sentiment[rows],
            "loss_weights": self._loss_weights,
        }


def _questions(table: pa.Table, config: ModelConfig, tokenizer: Tokenizer) -> tuple[Ragged, Ragged]:
    """The left and the right inputs. Each token is its id, then a bit for "ends an answer" and one for "starts one"."""
    windows = cut_windows(table["text"].to_pylist(), tokenizer, config.window_tokens, split=False)
    text_of_window = windows.text()
    window = np.searchsorted(text_of_window, np.arange(len(table)))
    contexts = windows.ids().take(window)

    def question(query_column: str, answer_column: str) -> Ragged:
        queries = table[query_column].fill_null("").combine_chunks().dictionary_encode()
        query_ids = dual_mrc.query_ids(queries.dictionary.to_pylist(), tokenizer, config)
        ids, context_start = dual_mrc.model_input(query_ids.take(queries.indices.to_numpy()), contexts, config)
        packed = ids.values << 2
        answers = table[answer_column].combine_chunks()
        row, spans = pc.list_parent_indices(answers).to_numpy(), answers.flatten()
        tokens = np.stack(windows.tokens(row, spans.field("start").to_numpy(), spans.field("end").to_numpy()))
        at = tokens + (ids.starts + context_start - windows.start[window])[row]
        first, last = at[:, tokens[1] < windows.end[window[row]]]
        packed[first] |= 1
        packed[last] |= 2
        return Ragged(packed, ids.offsets)

    left = question("left_query", "aspects")
    left.values[left.starts[table["has_implicit"].to_numpy()]] |= 3
    return left, question("right_query", "opinions")
