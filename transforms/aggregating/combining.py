"""Moves tables of sums through a Beam shuffle as compressed slices, a bucket of keys at a time."""

import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from transforms.aggregating.sums import merge

_MERGE_AFTER_BYTES = 1 << 20

Packed = bytes | tuple[str, int]  # Parquet, or the path and size of a file of it


def pack(rows: pa.Table, scratch: str | None = None) -> Packed:
    """Into a file, if there is a `scratch` folder: a local shuffle holds several copies of its elements in memory."""
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, compression="zstd", write_statistics=False)
    if not scratch:
        return sink.getvalue().to_pybytes()
    path = Path(scratch, uuid.uuid4().hex)
    path.parent.mkdir(parents=True, exist_ok=True)
    return str(path), path.write_bytes(sink.getvalue())  # not synced to disk: a resumed run sums again


def unpack(slices: Iterable[Packed]) -> pa.Table:
    contents = (packed if isinstance(packed, bytes) else Path(packed[0]).read_bytes() for packed in slices)
    return pa.concat_tables(pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False) for content in contents)


def _size(packed: Packed) -> int:
    return len(packed) if isinstance(packed, bytes) else packed[1]


def scatter(rows: pa.Table, keys: Sequence[str], buckets: int, scratch: str | None) -> Iterator[tuple[int, Packed]]:
    """Packed slices by bucket. Equal keys get the same bucket in every process. An empty table goes to bucket 0."""
    if buckets == 1 or not rows.num_rows:
        yield 0, pack(rows, scratch)
        return
    hashes = np.zeros(rows.num_rows, np.uint32)
    for name in keys:
        values = rows[name].cast(pa.string()).cast(pa.binary()).fill_null(b"").combine_chunks().dictionary_encode()
        distinct = np.fromiter(map(zlib.crc32, values.dictionary.to_pylist()), np.uint32)
        hashes = hashes * 31 + distinct[values.indices.to_numpy()]
    bucket_of_row = (hashes % buckets).astype(np.uint16)
    rows = rows.take(np.argsort(bucket_of_row, kind="stable"))
    start = 0
    for bucket, count in enumerate(np.bincount(bucket_of_row).tolist()):
        if count:
            yield bucket, pack(rows.slice(start, count), scratch)
            start += count


class MergeSums(beam.CombineFn):
    """Merges packed tables of sums into one. Accumulators stay compressed, since a worker holds one per bucket."""

    def __init__(self, scratch: str | None = None) -> None:
        self._scratch = scratch

    def create_accumulator(self) -> list[Packed]:
        return []

    def add_input(self, slices: list[Packed], packed: Packed) -> list[Packed]:
        slices.append(packed)
        # Waiting until the new slices outweigh the merged one keeps the total work linear.
        if sum(map(_size, slices[1:])) > max(_size(slices[0]), _MERGE_AFTER_BYTES):
            return [self.extract_output(slices)]
        return slices

    def merge_accumulators(self, accumulators: Iterable[list[Packed]]) -> list[Packed]:
        merged: list[Packed] = []
        for slices in accumulators:
            for packed in slices:
                merged = self.add_input(merged, packed)
        return merged

    def extract_output(self, slices: list[Packed]) -> Packed:
        return pack(merge(unpack(slices)), self._scratch)
