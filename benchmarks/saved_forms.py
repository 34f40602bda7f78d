"""What a saved form costs in accuracy: F1 beside the float32 original's, on labelled sentences that neither has seen.

    python -m benchmarks.saved_forms ORIGINAL SAVED... --labelled FILE... --exclude FILE...

Train ORIGINAL with `--no-int8`, and make SAVED of it with `--init_from ORIGINAL --epochs 0`.
"""

import argparse

import model_lib
from model_lib.labelled import drop_seen, read_labelled
from model_lib.scoring import score


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("original")
    parser.add_argument("saved", nargs="+")
    parser.add_argument("--labelled", nargs="+", required=True)
    parser.add_argument("--exclude", nargs="+", required=True, help="the training, dev and test files")
    args = parser.parse_args()
    original = model_lib.load(args.original, device="cpu")
    gold = drop_seen(read_labelled(args.labelled, original.style), [read_labelled(args.exclude, original.style)])
    texts = gold["text"].to_pylist()
    reference = original.predict(texts, split=False)
    print(f"{args.original}: F1 {score(gold, reference).f1:.2f} on {len(texts):,} sentences", flush=True)
    for name in args.saved:
        found = model_lib.load(name, original.style, "cpu").predict(texts, split=False)
        print(f"{name}: F1 {score(gold, found).f1:.2f}, and {score(reference, found).f1:.1f} against the original")


if __name__ == "__main__":
    main()
