"""Merges several teachers' labels of the same sentences."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from model_lib.labelled.flat import confidences, flat_triplets, labelled_from_flat


def blended(tables: Sequence[pa.Table], weights: Sequence[float]) -> pa.Table:
    """Every triplet of the LABELLED tables, with the weighted mean of its confidences, 0 where it is absent."""
    triplets, which = np.unique(np.hstack([*map(flat_triplets, tables)]), axis=1, return_inverse=True)
    shares = np.concatenate([weight * confidences(table) for table, weight in zip(tables, weights, strict=True)])
    confidence = np.minimum(np.bincount(which.ravel(), shares) / sum(weights), 1)
    return labelled_from_flat(tables[0]["text"].combine_chunks(), triplets, confidence)
