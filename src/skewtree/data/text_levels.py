"""A column of text as levels: which words are missing, and which are one level spelled two ways."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewtree.data.conversion import level_finder
from skewtree.data.read_options import ReadOptions, option
from skewtree.data.schema import MOST_LEVELS, TRUTH_PAIRS, TRUTHS, Column, Notation, spelling
from skewtree.data.text_cells import DistinctCells, emptied
from skewtree.data.words import MISSING, Vocabulary, composed, folded
from skewtree.runtime.arrays import Array
from skewtree.runtime.errors import SkewtreeError, listing

_PLACE_CODE = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM")
_WORD = re.compile(r"(?:[^\W\d_][\W_]*){3}")
#: With more levels than this, codes that differ only in case are taken to be meant so.
_FEW_CODES = 50


def _check_na(name: str, levels: Collection[str], settled: Collection[str]) -> None:
    """Among codes, NA may be Namibia, North America or sodium."""
    if "NA" in settled or set(levels) <= {"NO", "YES", "OK"}:
        return
    if 2 * len(codes := list(filter(_PLACE_CODE.fullmatch, levels))) > len(levels):
        raise SkewtreeError(
            f"Column {name!r} has 'NA' among codes such as {listing(sorted(codes), 3)}. Give "
            f"{option('na', 'NA')} if it means missing, or {option('not_na', 'NA')} if not."
        )


def new_levels(
    name: str, found: DistinctCells, options: ReadOptions
) -> tuple[Any, Notation, list[str]]:
    """A whole column of text from its distinct cells, with how it was written and any notice."""
    words = emptied(found.words, MISSING.difference(options.not_na).union(options.na))
    seen = pc.unique(found.words.filter(words.is_null())).drop_null().to_pylist()
    na = tuple(sorted({*seen, *options.na} - {""}))
    if len(words) > MOST_LEVELS:  # names or free text, which no tree will use
        return found.spread(words), Notation(na, exact=True), []
    written = [word and composed(word) for word in words.to_pylist()]
    counts: dict[str, int] = defaultdict(int)
    for word, count in zip(written, found.counts.tolist(), strict=True):
        if word is not None:
            counts[word] += count
    if "NA" in seen:
        _check_na(name, counts, options.na)
    identifiers = len(counts) >= max(30, 0.95 * sum(counts.values()))
    aliases = {} if options.spellings == "keep" or identifiers else _aliases(counts)
    exact, notices = options.spellings == "keep", []
    if aliases and options.spellings is None:
        pairs = " or ".join(f"{level!r} and {word!r}" for word, level in list(aliases.items())[:3])
        about = f"Column {name!r} has levels that differ only in spelling, such as {pairs}."
        merge, keep = (option("spellings", choice) for choice in ("merge", "keep"))
        if any(_WORD.search(word) or word.lower() in ("no", "y") for word in aliases):
            notices.append(f"{about} They are read as one. To keep them apart, give {keep}.")
        elif len(counts) > _FEW_CODES:
            aliases, exact = {}, True
        else:
            raise SkewtreeError(f"{about} Give {merge} if they are the same, or {keep} if not.")
    values = found.spread(pa.array([aliases.get(word, word) for word in written], pa.string()))
    return values, Notation(na, aliases=tuple(sorted(aliases.items())), exact=exact), notices


def _aliases(counts: dict[str, int]) -> dict[str, str]:
    """Each rarer spelling of a level, with its most common one."""
    usual: dict[str, str] = {}
    commonest_first = sorted(counts, key=lambda word: (-counts[word], word))
    levels = {word: usual.setdefault(folded(word), word) for word in commonest_first}
    letters = {word for word in usual if word in "tfyn"}
    if (
        len(usual) > 2
        and usual.keys() <= TRUTHS.keys()
        and not (letters & {*"tf"} and letters & {*"yn"})
    ):
        pair = next(pair for pair in TRUTH_PAIRS if next(iter(usual)) in pair)
        meant = {TRUTHS[word]: usual.get(word, word) for word in pair}
        levels = {word: meant[TRUTHS[folded(word)]] for word in counts}
    return {word: level for word, level in levels.items() if word != level}


class LevelReader:
    """Reads a column whose levels a model remembers, a file declares or a user has put in order.

    If it is `closed`, other levels are an error here, rather than left to the model.
    """

    def __init__(self, column: Column, options: ReadOptions, closed: bool = False) -> None:
        self.name, self._closed, before = column.name, closed, column.notation or Notation()
        self._levels = list(dict.fromkeys(map(spelling, column.levels)))
        self._vocabulary, self._aliases = Vocabulary(self._levels), dict(before.aliases)
        self._column, self._equivalent = column, level_finder(column)
        self._exact = options.spellings == "keep" or (before.exact and not options.spellings)
        self._na = {*options.na, *before.na}
        self._missing = MISSING.difference(options.not_na, self._levels) | {"", *self._na}
        self._settled = {*self._na, *options.not_na}
        self._respelled: dict[str, str] = {}

    def read(self, cells: Any, rows: Array) -> Any:
        found = DistinctCells(cells)
        levels = [self.level(word or "") for word in found.words.to_pylist()]
        if self._closed and (strays := set(levels) - {None, *self._levels}):
            at, word = found.first(np.array([level in strays for level in levels]))
            raise SkewtreeError(
                f"Column {self.name!r} has {word!r} in row {rows[at]}, but its levels are given as "
                f"{listing(self._levels)}. Correct one or the other, or take it for missing with "
                f"{option('na', f'{self.name}={word}')}."
            )
        return found.spread(pa.array(levels, pa.string()))

    def level(self, word: str) -> str | None:
        """The level that a cell without padding means, or else the cell. None if it is missing."""
        if word in self._missing:
            if word == "NA" and not self._closed:
                _check_na(self.name, self._levels, self._settled)
            return None
        word = self._aliases.get(word := composed(word), word)
        level = self._vocabulary.find(word)
        if level is None or (self._exact and composed(level) != word):
            position = self._equivalent(word)
            return word if position is None else spelling(self._column.levels[position])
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

    def without_codes(self, values: Any) -> Any:
        return values

    def written(self, values: Any) -> Column:
        notation = self._column.notation or Notation(tuple(sorted(self._na)), exact=self._exact)
        return Column(self.name, self._column.kind, notation=notation)

    def categories(self, values: Any, ordered: bool) -> pd.Categorical:
        codes = pc.index_in(values, pa.array(self._levels, pa.string())).fill_null(-1)
        return pd.Categorical.from_codes(np.asarray(codes), self._levels, ordered=ordered)
