from model_lib.labelled import read_labelled
from recipes.bundled import COMPLAINTS
from recipes.joining import joined


def words(table):
    """Each text's triplets, as lower-case words."""

    def span(text, triplet, part):
        return triplet[f"{part}_end"] and text[triplet[f"{part}_start"] : triplet[f"{part}_end"]].lower()

    return [
        [(span(row["text"], t, "aspect"), span(row["text"], t, "opinion"), t["sentiment"]) for t in row["triplets"]]
        for row in table.to_pylist()
    ]


def test_joined_sentences_keep_the_words_of_their_triplets():
    clauses = read_labelled([f"{COMPLAINTS}/train.jsonl"])
    known = {triplet for triplets in words(clauses) for triplet in triplets}
    found = words(joined(clauses, clauses, 500))
    assert len(found) == 500 and sum(len(triplets) > 1 for triplets in found) > 200
    assert all(known.issuperset(triplets) for triplets in found)
