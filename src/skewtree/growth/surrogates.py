"""CART's surrogates: for a split, the cuts of other columns that best copy it.

Finding one is an ordinary search, in which a row's class is the branch that the split gives it.
"""

from collections.abc import Sequence

import numpy as np

from skewtree.growth.offers import split_at
from skewtree.growth.training import TrainingSet
from skewtree.runtime.arrays import Array, Floats, Integers, batches
from skewtree.runtime.compiling import compiled_formula
from skewtree.runtime.threads import Threads
from skewtree.search.labelling import without_labels
from skewtree.search.ledger import RowSums, SumLayout, class_ledger
from skewtree.search.scoring import SplitParams
from skewtree.search.searcher import SearchRequest
from skewtree.tree.conditions import Levels, Split, Surrogate, Threshold
from skewtree.tree.routing import SPREAD, Step
from skewtree.tree.structure import TIE

MOST_SURROGATES = 5
#: A surrogate on an ordered column must send at least this many rows each way.
_LEAST_ROWS = 2
#: Nodes are searched together until they hold this many rows.
_BATCH_ROWS = 1 << 20


def agreement(masses: Floats, k: int, _: Floats) -> float:
    """The share of rows that a cut sends the same way, with its branches in the better order."""
    same, crossed = masses[0] + masses[3], masses[1] + masses[2]
    return max(same, crossed) / (same + crossed) if same + crossed > 0 else 0.0


def with_surrogates(
    splits: Sequence[Split], rows: Sequence[Array], training: TrainingSet, threads: Threads
) -> list[Split]:
    """The splits with their surrogates, and with the majority's branch for rows that have none."""
    done: list[Split] = []
    for start, stop in batches(training.summed(_sizes, list(rows)), _BATCH_ROWS) if splits else ():
        done += _search(list(splits[start:stop]), list(rows[start:stop]), training, threads)
    return done


def _sizes(_: TrainingSet, rows: list[Array]) -> Integers:
    return np.array([len(own) for own in rows])


def _routed(part: TrainingSet, splits: list[Split], rows: list[Array]) -> list[tuple[Array, Array]]:
    """For each split, the rows that it has an answer for, and their branches."""
    routed = []
    for split, own in zip(splits, rows, strict=True):
        branches = Step(Split(split.condition, spread=True)).branches(part.table, own)
        routed.append((own[branches != SPREAD], branches[branches != SPREAD]))
    return routed


def _branch_weights(part: TrainingSet, routed: list[tuple[Array, Array]]) -> Floats:
    weights = (part.row_weights[part.positions(rows)] for rows, _ in routed)
    return np.array(
        [np.bincount(own[1], each, 2) for own, each in zip(routed, weights, strict=True)]
    )


def _ledger(
    part: TrainingSet,
    whole: Floats | None,
    routed: list[tuple[Array, Array]],
    majorities: list[int],
) -> tuple[RowSums, SumLayout]:
    """As class 1, the majority gets the levels that tie."""
    entries = np.concatenate([rows for rows, _ in routed])
    labels = [own[1] == majority for own, majority in zip(routed, majorities, strict=True)]
    weights, cases = (
        None if each is None else each[part.positions(entries)]
        for each in (part.weights, part.counts)
    )
    branches = np.concatenate(labels, dtype=np.uint16)
    return class_ledger(entries, branches, np.ones(2), weights, None, whole=whole, cases=cases)


def _ends(_: TrainingSet, routed: list[tuple[Array, Array]]) -> list[int]:
    return np.cumsum([len(rows) for rows, _ in routed]).tolist()


def _search(
    splits: list[Split], rows: list[Array], training: TrainingSet, threads: Threads
) -> list[Split]:
    routed = training.per_part(_routed, splits, rows)
    weights = training.summed(_branch_weights, routed)
    majorities = (weights[:, 1] > weights[:, 0] * (1 + TIE)).astype(int).tolist()
    row_sums, layout = training.row_sums(_ledger, routed, majorities)
    ends = training.per_part(_ends, routed)
    store = training.store(row_sums, layout, layout.masses.stop, threads, ends)

    masses = layout.masses.read(store.sums)
    by_majority = masses[:, 1] / masses.sum(axis=1) * (1 + TIE)
    split_params = SplitParams(
        compiled_formula(agreement).address, 0, True, True, 1e-12, 0, 0,
        layout.masses.units, 1, without_labels(layout.masses.units),
        known_only=True, least_share=1.0, least_cap=_LEAST_ROWS,
    )  # fmt: skip
    request = SearchRequest(split_params, np.arange(len(training.bins.kinds)), floors=by_majority)
    done = []
    for found in store.search(range(len(splits)), request):
        for line, node in enumerate(found.nodes.tolist()):
            scores, split = found.cuts["score"][line], splits[node]
            surrogates: list[Surrogate] = []
            better = np.flatnonzero(scores > by_majority[node])
            for column in better[np.argsort(-scores[better].round(10), kind="stable")].tolist():
                if column not in split.columns and len(surrogates) < MOST_SURROGATES:
                    condition = split_at(
                        found, line, column, training.schema, training.bins
                    ).condition
                    assert isinstance(condition, Threshold | Levels)
                    left, right = layout.masses.read(found.children[line, column])
                    majority_goes_right = left[0] + right[1] >= left[1] + right[0]
                    surrogates.append(
                        Surrogate(condition, bool(majority_goes_right != majorities[node]))
                    )
            done.append(Split(split.condition, majorities[node], tuple(surrogates)))
    return done
