import pytest

from model_lib.labelled import Label, labelled_table
from recipes.blending import blended

SOUP, COLD, HOT = (0, 4), (9, 13), (9, 12)


def test_a_triplet_gets_the_weighted_mean_of_its_confidences():
    shared, disputed = Label(*SOUP, *COLD, "negative"), Label(*SOUP, *HOT, "positive")
    texts = "Soup was cold", "We left", "Soup was hot"
    first = labelled_table(list(zip(texts, [[shared], [], [disputed]], strict=True)))
    second = labelled_table(list(zip(texts, [[shared], [], [disputed._replace(sentiment="neutral")]], strict=True)))
    rows = blended([first, second], [3, 1]).to_pylist()
    assert [{t["sentiment"]: t["confidence"] for t in row["triplets"]} for row in rows] == [
        {"negative": pytest.approx(1)},
        {},
        {"positive": 0.75, "neutral": 0.25},
    ]
