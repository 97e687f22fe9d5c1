"""A column of text as levels: which words are missing, and which are one level spelled two ways."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.files.cells import Distinct, emptied, flags
from skewtree.data.files.options import ReadOptions, option
from skewtree.data.files.words import MISSING, Vocabulary, composed, folded
from skewtree.data.limits import MOST_LEVELS
from skewtree.data.schema import Level, spelling
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError, listing

_PLACE_CODE = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM")


def _missing_words(options: ReadOptions) -> set[str]:
    return set(MISSING.difference(options.not_na).union(options.na))


def _check_na(name: str, levels: Collection[str], options: ReadOptions) -> None:
    """Among codes, NA may be Namibia, North America or sodium."""
    if "NA" in options.na or "NA" in options.not_na or set(levels) <= {"NO", "YES", "OK"}:
        return
    if 2 * len(codes := list(filter(_PLACE_CODE.fullmatch, levels))) > len(levels):
        raise SkewtreeError(
            f"Column {name!r} has 'NA' among codes such as {listing(sorted(codes), 3)}. Give "
            f"{option('na', 'NA')} if it means missing, or {option('not_na', 'NA')} if not."
        )


def new_levels(name: str, found: Distinct, options: ReadOptions) -> Any:
    """A whole column of text, from its distinct cells."""
    has_na = flags(pc.equal(found.words, "NA")).any()
    words = emptied(found.words, _missing_words(options))
    if len(words) > MOST_LEVELS:  # names or free text, which no tree will use
        return found.spread(words)
    written = [word and composed(word) for word in words.to_pylist()]
    counts: dict[str, int] = defaultdict(int)
    for word, count in zip(written, found.counts.tolist(), strict=True):
        if word is not None:
            counts[word] += count
    if has_na:
        _check_na(name, counts, options)
    identifiers = len(counts) >= max(30, 0.95 * sum(counts.values()))
    merged = {} if options.spellings == "keep" or identifiers else _merged(name, counts, options)
    return found.spread(pa.array([merged.get(word, word) for word in written], pa.string()))


def _merged(name: str, counts: dict[str, int], options: ReadOptions) -> dict[str, str]:
    """Each rarer spelling of a level, with its most common one."""
    usual: dict[str, str] = {}
    commonest_first = sorted(counts, key=lambda word: (-counts[word], word))
    merged = {word: usual.setdefault(folded(word), word) for word in commonest_first}
    merged = {word: level for word, level in merged.items() if word != level}
    if merged and options.spellings is None:
        pairs = " or ".join(f"{level!r} and {word!r}" for word, level in list(merged.items())[:3])
        raise SkewtreeError(
            f"Column {name!r} has levels that differ only in spelling, such as {pairs}. Give "
            f"{option('spellings', 'merge')} if they are the same, or "
            f"{option('spellings', 'keep')} if not."
        )
    return merged


class KnownLevels:
    """Reads a column whose levels a model remembers, a file declares or a user has put in order."""

    def __init__(
        self, name: str, levels: Sequence[Level], options: ReadOptions, closed: bool = False
    ) -> None:
        self.name = name
        self._levels = list(dict.fromkeys(map(spelling, levels)))
        self._vocabulary = Vocabulary(self._levels)
        self._options = options
        self._missing = _missing_words(options).difference(self._levels) | {"", *options.na}
        #: Whether other levels are an error here, rather than left to the model.
        self._closed = closed
        self._respelled: dict[str, str] = {}

    def read(self, cells: Any, rows: Array) -> Any:
        found = Distinct(cells)
        levels = [self._level(word or "") for word in found.words.to_pylist()]
        if self._closed and (strays := set(levels) - {None, *self._levels}):
            at, word = found.first(np.array([level in strays for level in levels]))
            raise SkewtreeError(
                f"Column {self.name!r} has {word!r} in row {rows[at]}, but "
                f"its levels are given as {listing(self._levels)}. Correct one or the other."
            )
        return found.spread(pa.array(levels, pa.string()))

    def _level(self, word: str) -> str | None:
        if word in self._missing:
            if word == "NA" and not self._closed:
                _check_na(self.name, self._levels, self._options)
            return None
        word = composed(word)
        level = self._vocabulary.find(word)
        if level is None or (self._options.spellings == "keep" and composed(level) != word):
            return word
        if composed(level) != word and not word[0].isdigit():
            self._respelled[word] = level
        return level

    def settle(self) -> str | None:
        if not self._respelled:
            return None
        pairs = [f"{word!r} as {level!r}" for word, level in sorted(self._respelled.items())]
        return (
            f"Column {self.name!r}: read {', '.join(pairs[:5])}. To keep such spellings apart, "
            f"give {option('spellings', 'keep')}."
        )

    def categories(self, values: Any, ordered: bool) -> pd.Categorical:
        codes = pc.index_in(values, pa.array(self._levels, pa.string())).fill_null(-1)
        return pd.Categorical.from_codes(np.asarray(codes), self._levels, ordered=ordered)
