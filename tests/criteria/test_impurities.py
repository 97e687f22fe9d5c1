import math

import numpy as np
import pytest

from skewtree import SkewtreeError
from skewtree.criteria import Custom, parse_criterion
from tests import naive
from tests.search.test_exactness import CRITERIA
from tests.tables import awkward_table, plain

MASSES = np.array([3.0, 0.0, 1.5, 0.01, 7.0])
BITS = naive.impurity("entropy")(MASSES)


@pytest.mark.parametrize("spec", [*CRITERIA, "renyi:1.2", "kapur:0.9,0.4", "sharma_taneja:3,0"])
def test_the_textbook_formula(spec):
    criterion = parse_criterion(spec)
    assert criterion(MASSES) == pytest.approx(naive.impurity(spec)(MASSES), rel=1e-12)
    assert criterion([0, 4]) == pytest.approx(0, abs=1e-15)
    assert str(criterion) == spec


@pytest.mark.parametrize(
    ("form", "at", "limit"),
    [
        ("renyi:{}", 1, BITS),
        ("tsallis:{}", 1, BITS * math.log(2)),
        ("sharma_mittal:{},1", 1, BITS * math.log(2)),
        ("sharma_mittal:2,{}", 1, naive.impurity("renyi:2")(MASSES) * math.log(2)),
        ("sharma_mittal:{},2", 1, 1 - 2**-BITS),
        ("sharma_taneja:{},1", 1, BITS),
        ("sharma_taneja:{},2", 2, naive.impurity("sharma_taneja:2.000001,1.999999")(MASSES)),
        ("kapur:{},1", 1, BITS * math.log(2)),
    ],
)
def test_singularities_give_their_limits_smoothly(form, at, limit):
    for offset in (0, 1e-15, -1e-12, 1e-9):
        assert parse_criterion(form.format(at + offset))(MASSES) == pytest.approx(limit, rel=1e-8)


def test_a_huge_order_does_not_underflow():
    assert parse_criterion("renyi:1e6")(MASSES) == pytest.approx(
        naive.impurity("renyi:inf")(MASSES), 1e-5
    )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "spec", [*CRITERIA, "sharma_mittal:2,1.5", "kapur:2,1", "sharma_taneja:0,3"]
)
def test_what_claims_to_be_concave_is(spec, n_classes):
    criterion = parse_criterion(spec)
    ends = np.random.default_rng(0).dirichlet(np.full(n_classes, 0.3), (300, 2))
    holds = all(criterion(a + b) >= (criterion(a) + criterion(b)) / 2 - 1e-12 for a, b in ends)
    assert holds or not criterion.is_concave(n_classes)


def own_entropy(p):
    present = p[p > 0]
    return -(present * np.log2(present)).sum()


def own_renyi(p):
    return -np.log2((p**3).sum()) / 2


@pytest.mark.parametrize(("function", "spec"), [(own_entropy, "entropy"), (own_renyi, "renyi:3")])
def test_a_users_function_grows_the_same_tree(function, spec):
    X, y = awkward_table(0, 3000, 3)
    assert (
        plain(criterion=function).fit(X, y).to_text() == plain(criterion=spec).fit(X, y).to_text()
    )
    assert Custom(function).is_concave(3) == (spec == "entropy")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p: -(p * np.log2(p)).sum(), "share of 0"),
        (lambda p: p[5], "no finite number"),
        (lambda p: pytest.approx(p), "cannot compile"),
        (lambda p, q: q, "cannot compile"),
        (len, "cannot compile"),
    ],
)
def test_a_function_that_cannot_work_is_refused(function, message):
    with pytest.raises(SkewtreeError, match=message):
        plain(criterion=function).fit([[0], [1]], [0, 1])
