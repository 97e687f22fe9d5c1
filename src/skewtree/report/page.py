"""Putting a report together."""

from typing import Any

import jinja2

import skewtree
from skewtree.evaluation.validation import scored
from skewtree.export.documents import Page
from skewtree.export.text import row_count
from skewtree.model.summary import cost_lines, decision_lines, edit_lines, origin_lines, stop_lines
from skewtree.model.views import Views
from skewtree.report import sections
from skewtree.report.evidence import gather
from skewtree.report.headline import headline, watched
from skewtree.runtime.parameters import limit
from skewtree.tree.wording import printable, quoted

_MOST_RULES = 200
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("skewtree", "report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def report_page(
    owner: Views, train: Any, test: Any, title: str | None, refits: int | None, splitting: Any
) -> Page:
    model = owner._fitted
    evidence = gather(owner, train, test, limit({"refits": refits}, "refits", 0), splitting)
    held_out, resampled = evidence.held_out, evidence.resampled
    result = held_out and scored(*held_out)
    classified = result and not model.is_regression
    page = _TEMPLATES.get_template("page.html").render(
        title=title
        or ("A rule set" if model.is_rule_set else "A decision tree")
        + (f" for “{quoted(model.target)}”" if model.target else ""),
        size=model.size_words,
        rule_set=model.is_rule_set,
        noun="rule set" if model.is_rule_set else "tree",
        n_rows=row_count(model.tree.counts[0].sum()),
        n_leaves=model.get_n_leaves(),
        regression=model.is_regression,
        method=held_out and held_out.method,
        tested=evidence.tested,
        headline=held_out and headline(result, held_out, model),
        costs=cost_lines(model),
        decision=decision_lines(model),
        picture=model.to_svg(),
        rules=sections.rule_lines(model, evidence, _MOST_RULES),
        confusion=classified and sections.confusion(result),
        curves=classified and sections.curves(result, watched(result, model)),
        importances=sections.importances(model, resampled),
        stability=resampled and sections.stability(model, resampled),
        has_training=train is not None,
        notices=list(map(printable, evidence.notices)),
        edits=edit_lines(model),
        stops=stop_lines(model) + origin_lines(model),
        settings={key: printable(str(value)) for key, value in model.parameters.items()},
        version=skewtree.__version__,
    )
    return Page(page)
