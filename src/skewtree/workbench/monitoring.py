"""Monitoring a new file with the open tree."""

from pathlib import Path
from typing import Any

import skewtree
from skewtree.data.words import find_name
from skewtree.io.read import column_names
from skewtree.monitoring.text import period_lines, verdict
from skewtree.runtime.errors import noting
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.problems import in_plain_words
from skewtree.workbench.records import ReadSettings
from skewtree.workbench.results import as_svg
from skewtree.workbench.scoring import read_options

_MOST_FINDINGS = 10


def monitor(
    tree: OpenTree, path: Path, reading: ReadSettings, by: str | None, period: str, out: Path
) -> dict[str, Any]:
    """Write the monitoring page, and summarise it. Outcomes are judged if the file has them."""
    model, options, notices = tree.model, read_options(tree, path, reading), list[str]()
    schema, roles = model.schema, model.recipe.roles
    used = [schema.names[i] for i in model.tree.used_columns] if schema.named else None
    others = [
        model.target,
        by,
        roles.sample_weight,
        roles.counts,
        *(roles.row_costs or {}).values(),
    ]
    with noting(notices):
        names = column_names(path, schema, **options)
        target = model.target and find_name(model.target, names)
        if target and (kind := tree.attempt.setup.reading.kinds.get(str(model.target))):
            options["kinds"] = {target: kind} | options.get("kinds", {})
        present = [name for name in others if name]
        rows = skewtree.read_table(
            path, schema=schema, columns=used, optional_columns=present, **options
        )
        result = skewtree.monitor(model, rows, rows.get(target), rows.get(by), period=period)
        result.to_html().save(out)
        picture = as_svg(result.plot())
    return {
        "name": path.name,
        "columns": names,
        "is_dated": by in rows and rows[by].dtype.kind == "M",
        "alarm": result.alarm,
        "verdict": verdict(result.table),
        "findings": result.findings[:_MOST_FINDINGS],
        "lines": period_lines(result._found, result.table),
        "picture": picture if len(result.table) > 1 else None,
        "notices": list(map(in_plain_words, notices)),
    }
