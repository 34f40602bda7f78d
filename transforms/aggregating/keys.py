"""Folds the ways people write one aspect or opinion into one key."""

import functools
import html
import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc
from simplemma.strategies import DictionaryLookupStrategy

from schemas.aggregates import GENERAL

_POSSESSIVE = re.compile(r"(?<=\w)'s\b")
_LATIN_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_SEPARATORS = re.compile(r"<br\s*/?>|[-_\u2010-\u2015()\[\]{}\"“”*,;:!?…]|\.{2,}")
_EDGE_PUNCTUATION = "'./\\|<>~^=`"

_DETERMINER = re.compile(r"(?:(?:the|an?|this|that|these|those|my|your|our|their|its|his|her)(?: |$))*")
_PRONOUN = re.compile(
    r"(?:i|me|we|us|you|he|him|she|it|they|them|em|mine|yours|ours|theirs|both|all|ones?|every(?:thing|one)|"
    r"itself|themselves|which)"
    r"(?:'(?:re|ve|ll|d|m))?|"
)

# Where the dictionary has no noun, prefers a verb, or gives a singular that means something else.
_SINGULARS = {
    "children": "child",
    "dvds": "dvd",
    "feet": "foot",
    "halves": "half",
    "leaves": "leaf",
    "leds": "led",
    "lenses": "lens",
    "lives": "life",
    "men": "man",
    "mice": "mouse",
    "shelves": "shelf",
    "teeth": "tooth",
    "tvs": "tv",
    "veggies": "veggie",
    "women": "woman",
}
_ALWAYS_PLURAL = re.compile(r"customs|does|fries|glasses|goods|graphics|has|leggings|means|morals|shorts|tights")

_lemma = DictionaryLookupStrategy().get_lemma


@functools.lru_cache(maxsize=10_000)
def fold_aspect(aspect: str) -> str:
    """ "The Batteries" and "my battery's" give "battery"; a bare pronoun gives GENERAL."""
    text = html.unescape(aspect).replace("’", "'")
    if not text.isascii():
        text = unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))
    pieces = _SEPARATORS.sub(" ", _POSSESSIVE.sub("", text.lower())).split()
    text = " ".join(word for piece in pieces if (word := piece.strip(_EDGE_PUNCTUATION)))
    text = _DETERMINER.sub("", text, count=1)
    if _PRONOUN.fullmatch(text):
        return GENERAL
    modifiers, space, head = text.rpartition(" ")
    return modifiers + space + _singular(head)


def _singular(word: str) -> str:
    """Words that the dictionary does not know are mostly names ("airpods", "qantas"), and stay as they are."""
    if word in _SINGULARS:
        return _SINGULARS[word]
    if len(word) < 3 or not word.endswith("s") or _ALWAYS_PLURAL.fullmatch(word):
        return word
    lemma = (_lemma(word, "en") or word).lower()
    is_same_word = len(lemma) < len(word) and word.startswith(lemma[: max(2, len(lemma) - 2)])
    return lemma if is_same_word else word


def fold_opinions(opinions: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Folds case, apostrophes and spacing. No word is dropped, so "not good" never counts as "good"."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.utf8_lower(opinions)))
    return pc.replace_substring(pc.binary_join(words, " "), "’", "'")
