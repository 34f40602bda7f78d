"""Joins two labelled sentences into one.

Written complaints mostly end with their sentence, and a model that learns them so misses one that a clause follows.
"""

import random
import re
from typing import Any

import pyarrow as pa

from schemas.labelled import LABELLED

_LONGEST = 100  # characters of a clause
_OFFSETS = ("aspect_start", "aspect_end", "opinion_start", "opinion_end")
_ALIKE = (" and ", ", and ", ", ", " ", "; ", " - ", ", also ")
_CONTRASTING = (", but ", " but ", ", but ", ", although ", ", though ", ", yet ", ", however ", "; ")

Row = dict[str, Any]


def joined(firsts: pa.Table, seconds: pa.Table, count: int, seed: int = 0) -> pa.Table:
    """`count` LABELLED sentences with a clause from each table. A fifth have them the other way round."""
    draw = random.Random(seed)
    pools = [[row for row in table.to_pylist() if _is_clause(row)] for table in (firsts, seconds)]
    rows: list[Row] = []
    while len(rows) < count:
        first, second = (draw.choice(pool) for pool in pools[:: -1 if draw.random() < 0.2 else 1])
        # An unnamed aspect in the second clause would be read as something that the first one names.
        if all(triplet["aspect_end"] for triplet in second["triplets"]):
            contrast = {"positive", "negative"} <= {t["sentiment"] for t in first["triplets"] + second["triplets"]}
            rows.append(_join(first, draw.choice(_CONTRASTING if contrast else _ALIKE), second))
    return pa.Table.from_pylist(rows, LABELLED)


def _is_clause(row: Row) -> bool:
    body = row["text"].rstrip(".! ")
    inside = all(triplet["opinion_end"] and triplet["opinion_end"] <= len(body) for triplet in row["triplets"])
    return inside and len(body) <= _LONGEST and bool(re.fullmatch(r"[A-Za-z][^.!?]+ [^.!?]+", body))


def _join(first: Row, link: str, second: Row) -> Row:
    head, tail = first["text"].rstrip(".! ") + link, second["text"]
    moved = [
        triplet | {name: triplet[name] + len(head) for name in _OFFSETS if triplet[name] is not None}
        for triplet in second["triplets"]
    ]
    return {"text": head + tail[0].lower() + tail[1:], "triplets": first["triplets"] + moved}
