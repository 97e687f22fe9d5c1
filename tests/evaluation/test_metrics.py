import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import skewtree as st
from tests.criteria.test_auc import pairwise_auc
from tests.tables import awkward_table, column, credit, plain


def numeric(n_classes):
    X, y = awkward_table(n_classes, 600, n_classes)
    return X.iloc[:, :3].fillna(0).clip(-9, 9), y


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "model", [st.TreeClassifier(), LogisticRegression(class_weight="balanced")]
)
def test_figures_agree_with_scikit_learn(model, n_classes, weighted):
    X, y = numeric(n_classes)
    model.fit(X[:300], y[:300])
    X, y = X[300:], y[300:]
    given = {"sample_weight": np.random.default_rng(0).random(300) if weighted else None}
    result, predicted, chances = (
        st.evaluate(model, X, y, **given),
        model.predict(X),
        model.predict_proba(X),
    )
    for name, metric in [
        ("accuracy", metrics.accuracy_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("kappa", metrics.cohen_kappa_score),
    ]:
        assert result[name] == pytest.approx(metric(y, predicted, **given))
    assert result["cost"] == pytest.approx(1 - result["balanced_accuracy"])
    assert result["brier"] == pytest.approx(metrics.brier_score_loss(y, chances, **given))
    assert result.confusion.to_numpy() == pytest.approx(
        metrics.confusion_matrix(y, predicted, **given)
    )
    expected = metrics.precision_recall_fscore_support(y, predicted, zero_division=np.nan, **given)
    rates = result.per_class[["precision", "sensitivity", "f_measure"]].to_numpy().T
    assert rates == pytest.approx(np.array(expected[:3]), nan_ok=True)
    precisions = metrics.average_precision_score(
        np.eye(n_classes)[y], chances, average=None, **given
    )
    assert result.per_class.average_precision.to_numpy() == pytest.approx(precisions)
    if n_classes == 2:
        assert result["auc"] == pytest.approx(metrics.roc_auc_score(y, chances[:, 1], **given))
        assert result["average_precision"] == pytest.approx(precisions[np.bincount(y).argmin()])
    elif not weighted:
        assert result["auc"] == pytest.approx(metrics.roc_auc_score(y, chances, multi_class="ovo"))


def test_weighted_pairs_of_classes():
    X, y = numeric(4)
    weights, cost = 1.0 + np.arange(600) % 3, np.arange(16).reshape(4, 4) * (1 - np.eye(4))
    tree = plain(cost="equal").fit(X, y, weights)
    result = st.evaluate(tree, X, y, sample_weight=weights, cost=pd.DataFrame(cost))
    even = cost / cost.sum(
        axis=1, keepdims=True
    )  # so that the reference's scores are probabilities
    assert result["auc_by_size"] == pytest.approx(
        pairwise_auc(tree.apply(X), y, weights, even, ":by_size")
    )
    result = st.evaluate(tree, X, y, sample_weight=weights, cost=pd.DataFrame(even))
    assert result["auc_by_cost"] == pytest.approx(
        pairwise_auc(tree.apply(X), y, weights, even, ":by_cost")
    )


def scored(confusion, **options):
    """The evaluation of a model with this confusion matrix for the classes no and yes."""
    model = plain().fit(column([0, 1]), ["no", "yes"])
    counts = np.ravel(confusion)
    return st.evaluate(
        model,
        column(np.repeat([0, 1, 0, 1], counts)),
        np.repeat(["no", "no", "yes", "yes"], counts),
        **options,
    )


def test_the_lectures_confusion_matrix():
    result = scored([[2588, 412], [46, 6954]], cell_weights={"yes": {"no": 10}})
    yes = result.per_class.loc["yes"]
    assert (yes.sensitivity, yes.specificity) == pytest.approx((0.9934, 0.8627), abs=5e-5)
    assert (yes.prevalence, yes.detection_rate) == pytest.approx((0.7, 0.6954))
    assert yes.negative_predictive_value == pytest.approx(2588 / 2634)
    assert result["accuracy"] == pytest.approx(0.9542)
    assert result["weighted_accuracy"] == pytest.approx(9542 / (9542 + 412 + 460))
    assert result.overall.spread["accuracy"] == pytest.approx(
        (0.9542 * 0.0458 / 10_000) ** 0.5, 0.15
    )


@pytest.mark.parametrize(
    ("confusion", "total"), [([[250, 60], [40, 150]], 3910), ([[200, 5], [45, 250]], 4255)]
)
def test_the_lectures_costs(confusion, total):
    result = scored(confusion, cost={"yes": {"yes": -1, "no": 100}})
    assert result["cost"] * 500 == pytest.approx(total)
    assert result.constant == "yes"
    assert result["saving"] == pytest.approx((sum(confusion[0]) - sum(confusion[1]) - total) / 500)


def test_row_costs_and_a_saved_models_own_costs(tmp_path):
    X, y = credit()
    st.TreeClassifier(cost={"bad": {"good": 5}}).fit(X, y).save(tmp_path / "model.json")
    model = st.load(tmp_path / "model.json")
    missed, refused = (
        (y == "bad") & (model.predict(X) == "good"),
        (y == "good") & (model.predict(X) == "bad"),
    )
    assert st.evaluate(model, X, y)["cost"] == pytest.approx((5 * missed + refused).mean())
    row_costs = {"good": X.credit_amount * (y == "bad"), "bad": 100 * (y == "good")}
    expected = (X.credit_amount * missed + 100 * refused).mean()
    assert st.evaluate(model, X, y, row_costs=row_costs)["cost"] == pytest.approx(expected)


def test_models_without_probabilities():
    X, y = numeric(2)
    model = LinearSVC().fit(X, y)
    result = st.evaluate(model, X, y)
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(y, model.decision_function(X)))
    assert np.isnan(result["brier"])
    with pytest.raises(st.SkewtreeError, match="needs probabilities"):
        result.calibration()


def test_labels_that_the_model_never_saw():
    model = plain(cost="equal").fit(column([0, 1]), ["a", "b"])
    with pytest.warns(st.DataNotice, match="never saw the labels 'c'"):
        assert st.evaluate(model, column([0, 1, 1]), ["a", "b", "c"])["cost"] == pytest.approx(
            1 / 3
        )
    with pytest.raises(st.SkewtreeError, match="None of the labels"):
        st.evaluate(model, column([0, 1]), [0, 1])
    with pytest.raises(st.SkewtreeError, match="fitted model"):
        st.evaluate(DummyClassifier(), column([0, 1]), [0, 1])


def test_curves():
    X, y = credit()
    tree = st.TreeClassifier(cost={"bad": {"good": 5}}, smoothing=0).fit(X, y)
    result, bad = st.evaluate(tree, X, y), tree.predict_proba(X)[:, 0]
    roc = result.roc()
    assert metrics.auc(roc.false_positive_rate, roc.true_positive_rate) == pytest.approx(
        result["auc"]
    )
    steps = result.precision_recall()
    assert np.diff(steps.recall, prepend=0) @ steps.precision == pytest.approx(
        result["average_precision"]
    )
    bins = result.calibration("good", n_bins=4)
    assert bins.predicted.to_numpy() == pytest.approx(bins.observed)
    assert (len(bins), bins.weight.sum()) == (4, 1000)
    for threshold, flagged, cost in result.cost_curve().itertuples(index=False):
        assert flagged == pytest.approx(np.mean(bad >= threshold))
        assert cost == pytest.approx(
            np.where(bad >= threshold, y == "good", 5 * (y == "bad")).mean()
        )
    assert result.cost_curve().cost.min() == pytest.approx(result["cost"])
    assert len(result.plot().axes) == 4
