"""Takes the job's peak memory on the first tenth of a file of reviews, and on all of it.

    python -m benchmarks.memory --reviews large.jsonl [--model NAME]

The reviews should all differ: copies add no aspects or opinions to sum, and so hide any growth.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.jobs import measured_extract


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--reviews", type=Path, required=True, help="JSON Lines with review_id and text")
    args, extract_flags = parser.parse_known_args()
    lines = args.reviews.read_bytes().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        tenth = Path(folder, "tenth.jsonl")
        tenth.write_bytes(b"".join(lines[: len(lines) // 10]))
        for source in tenth, args.reviews.resolve():
            run, peak, _ = measured_extract(Path(folder, "out"), "--input", source, "--overwrite", *extract_flags)
            print(f"{run['counts']['reviews']:,} reviews: peak {peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
