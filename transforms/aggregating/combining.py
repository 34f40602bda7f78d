"""Moves tables of sums through a Beam shuffle as compressed slices, a bucket of keys at a time."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from transforms.aggregating.sums import merge

_MERGE_AFTER_BYTES = 1 << 20


def pack(rows: pa.Table) -> bytes:
    """As Parquet, which is a third smaller than compressed Arrow: a local shuffle holds several copies in memory."""
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, compression="zstd", write_statistics=False)
    return sink.getvalue().to_pybytes()


def unpack(slices: Iterable[bytes]) -> pa.Table:
    return pa.concat_tables(pq.ParquetFile(pa.BufferReader(packed)).read(use_threads=False) for packed in slices)


def scatter(rows: pa.Table, keys: Sequence[str], buckets: int) -> Iterator[tuple[int, bytes]]:
    """Packed slices by bucket. Equal keys get the same bucket in every process. An empty table goes to bucket 0."""
    if buckets == 1 or not rows.num_rows:
        yield 0, pack(rows)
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
            yield bucket, pack(rows.slice(start, count))
            start += count


class MergeSums(beam.CombineFn):
    """Merges packed tables of sums into one. Accumulators stay compressed, since a worker holds one per bucket."""

    def create_accumulator(self) -> list[bytes]:
        return []

    def add_input(self, slices: list[bytes], packed: bytes) -> list[bytes]:
        slices.append(packed)
        # Waiting until the new slices outweigh the merged one keeps the total work linear.
        if sum(map(len, slices[1:])) > max(len(slices[0]), _MERGE_AFTER_BYTES):
            return [pack(merge(unpack(slices)))]
        return slices

    def merge_accumulators(self, accumulators: Iterable[list[bytes]]) -> list[bytes]:
        merged: list[bytes] = []
        for slices in accumulators:
            for packed in slices:
                merged = self.add_input(merged, packed)
        return merged

    def extract_output(self, slices: list[bytes]) -> bytes:
        return pack(merge(unpack(slices)))
