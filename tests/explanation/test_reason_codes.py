"""Reasons that can be sent: those that pushed towards the decision, in the user's own words."""

import pandas as pd
import pytest

import skewtree as st
from tests.explanation.test_reasons import loans
from tests.export.awkward import KINDS, grown
from tests.tables import credit

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")
COST = {"bad": {"good": 5}}


@pytest.mark.parametrize(
    "method", [st.AutoTreeClassifier, st.ScorecardClassifier, st.TreeClassifier]
)
def test_no_reason_for_a_decline_is_in_the_applicants_favour(method):
    X, y = credit()
    reasons = method(cost=COST).fit(X, y).explain(X)
    effects, declined = reasons.filter(regex="^effect_"), reasons["prediction"] == "bad"
    assert effects[declined].min().min() > 0 > effects[~declined].max().max()
    assert effects["effect_1"][declined].notna().mean() > 0.95
    assert effects.abs().diff(axis=1).max().max() <= 0


def test_a_condition_overrides_its_column():
    codes = pd.DataFrame(
        {
            "Column": ["debt", "income", None],
            "Condition": [None, None, "income is missing"],
            "Code": ["D1", "I1", "I9"],
            "Wording": ["Debt too high", None, "Income not stated"],
        }
    )
    rows = pd.DataFrame({"debt": [7, 7], "income": [20, None]})
    reasons = loans().explain(rows, codes=codes)[["code_1", "reason_1", "code_2", "reason_2"]]
    assert reasons.to_numpy().tolist() == [
        ["I1", "income <= 30", "D1", "Debt too high"],
        ["I9", "Income not stated", "D1", "Debt too high"],
    ]
    with pytest.raises(st.SkewtreeError, match="Did you mean 'debt'"):
        loans().explain(rows, codes=codes.replace("debt", "dept"))
    with pytest.warns(st.DataNotice, match="reasons on 'income' have no code"):
        loans().explain(rows, codes={"debt": "D1"})


def test_other_if_avoids_what_cannot_be_changed():
    rows = pd.DataFrame({"debt": [7, 12], "income": [20, 20]})
    assert loans().explain(rows, fixed="income")["other_if"].tolist() == ["debt <= 5"] * 2
    assert loans().explain(rows, fixed=["debt"])["other_if"].isna().tolist() == [False, True]
    with pytest.raises(st.SkewtreeError, match="fixed names 'age'"):
        loans().explain(rows, fixed="age")


@pytest.mark.parametrize("kind", KINDS)
def test_the_exports_give_the_reasons_of_explain(kind):
    model, X = grown(kind, 0)
    codes = {
        name: (f"0{n}", f'It\'s "{name}"; --') for n, name in enumerate(model.schema.names[1:])
    }
    assert model.check_export(X, "python", reasons=3, codes=codes)
    assert model.tree.spreads or model.check_export(X, "sql", reasons=3, codes=codes)
