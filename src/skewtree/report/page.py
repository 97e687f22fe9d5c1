"""Rendering a report: the measurements and sections, put into the HTML template."""

from typing import Any

from skewtree.evaluation.plots import tradeoff_panel
from skewtree.evaluation.review import Review
from skewtree.evaluation.size_costs import with_held_out_sizes
from skewtree.evaluation.text import later_sentences
from skewtree.evaluation.tradeoff import Tradeoff
from skewtree.explanation.rules import SAVING_OF_A_RULE, rated_class, rule_footnotes
from skewtree.explanation.summary import (
    constraint_lines,
    costs_apart,
    decision_lines,
    edit_lines,
    origin_lines,
    role_lines,
    stop_lines,
    tradeoff_sentences,
)
from skewtree.explanation.text import row_count
from skewtree.export.documents import Page
from skewtree.model.fitted_model import FittedModel, size_words
from skewtree.report import sections
from skewtree.report.headline import headline
from skewtree.report.html import plot, rendered
from skewtree.report.measure import gather
from skewtree.report.overview import limits, policy
from skewtree.report.record import record
from skewtree.runtime.options import limit
from skewtree.tree.wording import printable, quoted

_MOST_RULES = 200


def report_page(
    model: FittedModel,
    train: Any,
    test: Any,
    title: str | None,
    refits: int | None,
    cv: Any,
    roles: dict[str, Any],
    review: Review,
    about_test: str | None,
) -> Page:
    refits = limit({"refits": refits}, "refits", 0)
    measured = gather(model, train, test, refits, cv, roles, review)
    result: Any = measured.held_out
    resampled = measured.resampled
    sized = with_held_out_sizes(model, result._sizes if result else [])
    sizes = sized.findings.get("tradeoff", [])
    classified = result and not model.is_regression
    noun = "scorecard" if model.is_scorecard else "rule set" if model.is_rule_set else "tree"
    return rendered(
        "report/page.html",
        title=title
        or f"A {'decision tree' if noun == 'tree' else noun}"
        + (f" for “{quoted(model.target)}”" if model.target else ""),
        size=size_words(model),
        rule_set=model.is_rule_set,
        noun=noun,
        scorecard=model.is_scorecard,
        n_rows=row_count(model.tree.counts[0].sum()),
        n_leaves=model.get_n_leaves(),
        regression=model.is_regression,
        method=result and result.method,
        about_test=about_test,
        tested=measured.leaves is not None,
        by_group=result and result._targets.groups is not None,
        headline=result and headline(result, model),
        later=[" ".join(each) for each in later_sentences(result)][1:] if result else [],
        policy=policy(model),
        limits=limits(model, measured),
        against=result and sections.against(result),
        gains=classified and sections.gains(result),
        segments=sections.segments(result) if result else [],
        risk=None if rated_class(model) is None else quoted(model.risk),
        prices=costs_apart(model)[0],
        costs=costs_apart(model)[1],
        decision=decision_lines(model),
        constraints=constraint_lines(model),
        roles=role_lines(model),
        edited=model.recipe.edited,
        picture=sections.picture(model),
        table=sections.rule_table(model, measured, _MOST_RULES),
        confusion=classified and sections.confusion(result),
        curves=classified and sections.curves(result, result.positive),
        importances=sections.importances(model, resampled),
        stability=resampled and sections.stability(model, resampled),
        has_training=train is not None,
        notices=list(map(printable, measured.notices)),
        edits=edit_lines(model),
        stops=stop_lines(model) + origin_lines(model) + tradeoff_sentences(sized),
        sizes=tradeoff_sentences(sized) and sizes[1:] and [plot(tradeoff_panel, Tradeoff(sizes))],
        rule_notes=rule_footnotes(model),
        saving_note=SAVING_OF_A_RULE,
        record=record(model, measured),
    )
