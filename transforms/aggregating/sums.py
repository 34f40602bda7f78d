"""Sums over batches of whole reviews, in Arrow. Sums of any split of the reviews merge into the same result."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from schemas.aggregates import ASPECT_COUNTS, ASPECT_RATINGS, ASPECT_TRENDS, REVIEW_COUNTS, REVIEW_TOTALS
from schemas.reviews import OK
from schemas.triplets import SENTIMENTS

_DIMENSIONS = ["product_id", "review_time", "rating", "rating_scale"]
REVIEW_INPUTS = [*_DIMENSIONS, "product_name", "status", "triplet_count"]
TRIPLET_INPUTS = [*_DIMENSIONS, "review_key", "aspect_key", "category", "sentiment"]

# How each column merges. Any other column is part of the key.
_MERGED_BY = {
    **dict.fromkeys(ASPECT_COUNTS.names + ASPECT_RATINGS.names + REVIEW_COUNTS.names, "sum"),
    **dict.fromkeys(["product_name", "category"], "max"),
}

BATCH_ROWS = 50_000  # enough to hide the cost of a call into Arrow


def merge(rows: pa.Table) -> pa.Table:
    """One row per key. To sum over a dimension, drop its column first."""
    measures = [(name, _MERGED_BY[name]) for name in rows.column_names if name in _MERGED_BY]
    merged = rows.group_by(key_columns(rows), use_threads=False).aggregate(measures)
    # Each thread would keep the pages of its largest hash table. A large folder's merges are faster for reusing them.
    if rows.num_rows < 3 * BATCH_ROWS:
        pa.default_memory_pool().release_unused()
    return merged.rename_columns({f"{name}_{how}": name for name, how in measures}).select(rows.column_names)


def key_columns(rows: pa.Table) -> list[str]:
    return [name for name in rows.column_names if name not in _MERGED_BY]


def in_batches(tables: Iterable[pa.Table], rows: int = BATCH_ROWS) -> Iterator[pa.Table]:
    """Joins small tables, without cutting any, until they have `rows` rows."""
    pending: list[pa.Table] = []
    count = 0
    for table in tables:
        pending.append(table)
        count += table.num_rows
        if count >= rows:
            yield pa.concat_tables(pending)
            pending, count = [], 0
    if pending:
        yield pa.concat_tables(pending)


def period_start(times: pa.ChunkedArray, period: str) -> pa.ChunkedArray:
    """The first day of each time's period, in UTC. Weeks start on Monday."""
    return pc.floor_temporal(times.cast(pa.timestamp("us")), unit=period).cast(pa.date32())


def review_totals(reviews: pa.Table, period: str) -> pa.Table:
    rating = reviews["rating"]
    columns = {
        "period": period_start(reviews["review_time"], period),
        "reviews": pa.repeat(1, reviews.num_rows),
        "analysed_reviews": pc.equal(reviews["status"], OK),
        "reviews_with_triplets": pc.greater(reviews["triplet_count"], 0),
        "triplets": reviews["triplet_count"],
        "rated_reviews": rating.is_valid(),
        "rating_sum": rating.fill_null(0),
    }
    return merge(conform(reviews, columns, REVIEW_TOTALS))


def aspect_trends(triplets: pa.Table, period: str) -> pa.Table:
    """`triplets` must hold all of a review's triplets or none, since distinct reviews are counted here."""
    mentions = {sentiment: pc.equal(triplets["sentiment"], sentiment).cast(pa.int64()) for sentiment in SENTIMENTS}
    keys = {name: triplets[name] for name in TRIPLET_INPUTS if name != "sentiment"}
    per_review = merge(pa.table({**keys, **mentions, "mentions": pa.repeat(1, triplets.num_rows)}))

    rated, rating = per_review["rating"].is_valid(), per_review["rating"].fill_null(0)
    columns = {"period": period_start(per_review["review_time"], period)}
    for prefix, count in (("", "mentions"), ("positive_", "positive"), ("negative_", "negative")):
        counted = pc.greater(per_review[count], 0)
        columns[f"{prefix}reviews"] = counted
        columns[f"{prefix}rated_reviews"] = pc.and_(counted, rated)
        columns[f"{prefix}rating_sum"] = pc.if_else(counted, rating, 0.0)
    return merge(conform(per_review, columns, ASPECT_TRENDS))


def deltas(reviews: pa.Table, triplets: pa.Table, period: str) -> dict[str, pa.Table]:
    """The rows that these reviews add to `aspect_trends` and `review_totals`. Unstated rating scales stay null."""
    return {"aspect_trends": aspect_trends(triplets, period), "review_totals": review_totals(reviews, period)}


def conform(rows: pa.Table, computed: dict[str, pa.Array], schema: pa.Schema) -> pa.Table:
    """A table of `schema`, with each column from `computed` or else from `rows`."""
    columns = [computed[name] if name in computed else rows[name] for name in schema.names]
    return pa.table(columns, names=schema.names).cast(schema)
