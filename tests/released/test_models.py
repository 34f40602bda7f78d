"""Model folders that users stored must open in every later release. Never regenerate model-v*/."""

from pathlib import Path

import pytest

import model_lib


@pytest.mark.parametrize("int8", [True, False])
@pytest.mark.parametrize("architecture", ["ote-mtl", "dual-mrc"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_gives_its_triplets(version, architecture, int8):
    model = model_lib.load(Path(__file__).parent / f"model-v{version}" / architecture, device="cpu", int8=int8)
    assert model.config.format_version == version
    (found,) = model.extract(["The ambience was not so great on day 1 2 3. It was nice on day 1 2 4."])
    assert [(triplet.aspect, triplet.opinion, triplet.sentiment) for triplet in found] == [
        ("ambience", "not so great", "negative"),
        (None, "nice", "positive"),
    ]
