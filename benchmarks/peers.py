"""Weka's classifiers and R's rpart, run as programs. They need Debian's weka and r-cran-rpart.

A tree is compared as nested tuples: a leaf is its class and its rows, and a split is its column,
what else is known of it, and its children.
"""

import io
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

WEKA = Path("/usr/share/java/weka.jar")
_RPART = """
library(rpart)
a <- commandArgs(TRUE)
d <- read.csv(a[1], na.strings = "", stringsAsFactors = TRUE)
control <- rpart.control(minbucket = 7, minsplit = 14, cp = as.numeric(a[2]),
  maxdepth = as.integer(a[3]), xval = as.integer(a[4]), maxcompete = 0, maxsurrogate = 5)
seconds <- system.time(fit <- rpart(y ~ ., d, method = "class", control = control))[["elapsed"]]
f <- fit$frame
taken <- ifelse(f$var == "<leaf>", 0, 1 + f$nsurrogate)
first <- cumsum(taken) - taken + 1
stand_ins <- sapply(seq_along(taken), function(i)
  paste(rownames(fit$splits)[first[i] + seq_len(f$nsurrogate[i])], collapse = " "))
write.csv(data.frame(node = rownames(f), var = f$var, n = f$n, stand_ins, seconds),
  row.names = FALSE)
"""


def require_peers():
    if not (WEKA.exists() and shutil.which("java") and shutil.which("Rscript")):
        raise SystemExit("This needs Weka and rpart: apt-get install weka r-cran-rpart")


def plainly_named(X, y):
    """The same table with names and levels that need no quoting, in the same sorted order."""
    columns = {}
    for i, (_, values) in enumerate(pd.DataFrame(X).items()):
        if not pd.api.types.is_numeric_dtype(values):
            values = values.map(
                {level: f"v{n:03}" for n, level in enumerate(sorted(values.dropna().unique()))}
            )
        columns[f"x{i}"] = values
    return pd.DataFrame(columns), pd.Series([f"c{label:02}" for label in y], name="y")


def _run(words, name, text):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / name).write_text(text)
        (Path(folder) / "fit.R").write_text(_RPART)
        return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout


def weka(classifier, X, y):
    """What one of Weka's classifiers prints, and the seconds that it reports for building."""
    table = X.assign(y=y)
    kinds = {
        name: "numeric"
        if pd.api.types.is_numeric_dtype(values)
        else "{" + ",".join(sorted(values.dropna().unique())) + "}"
        for name, values in table.items()
    }
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    arff = f"@relation t\n{header}@data\n{table.to_csv(header=False, index=False, na_rep='?')}"
    words = [
        "java",
        "-Xmx8g",
        "-Xss64m",
        "-cp",
        WEKA,
        f"weka.classifiers.{classifier}",
        "-t",
        "t.arff",
        "-no-cv",
    ]
    out = _run(words, "t.arff", arff)
    return out, float(re.search(r"build model: ([\d.]+)", out)[1])


def j48(X, y):
    """J48's tree under its defaults, and the seconds that it reports for building it."""
    out, seconds = weka("trees.J48", X, y)
    lines = out.split("------------------")[1].split("Number of Leaves")[0].strip().splitlines()
    return _j48_subtree(lines), seconds


def _j48_subtree(lines):
    if leaf := re.fullmatch(r": (c\d+) \(([\d.]+).*", lines[0].strip()):
        return leaf[1], float(leaf[2])
    starts = [i for i, line in enumerate(lines) if not line.startswith("|")]
    children = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        below = [line[4:] for line in lines[start + 1 : stop]]
        children.append(_j48_subtree(below or [":" + lines[start].partition(":")[2]]))
    # J48 also gives a leaf to each level that no row of the node has.
    return lines[0].split()[0], (), [child for child in children if child[1] != 0.0]


def rpart(X, y, cp, depth, folds):
    """rpart's tree at 7 rows a leaf, and the seconds that it took."""
    out = _run(
        ["Rscript", "fit.R", "t.csv", *map(str, (cp, depth, folds))],
        "t.csv",
        X.assign(y=y).to_csv(index=False),
    )
    nodes = pd.read_csv(io.StringIO(out), keep_default_na=False).set_index("node")

    def subtree(number):
        node = nodes.loc[number]
        if node["var"] == "<leaf>":
            return "", float(node.n)
        return (
            node["var"],
            tuple(node.stand_ins.split()),
            [subtree(2 * number), subtree(2 * number + 1)],
        )

    return subtree(1), nodes.seconds.iloc[0]


def ours(model, labelled=True, node=0):
    tree, names = model.tree, model.schema.names
    if (split := tree.splits[node]) is None:
        return model.node_predictions[node] if labelled else "", tree.counts[node].sum()
    stand_ins = tuple(names[surrogate.condition.column] for surrogate in split.surrogates)
    # A leaf that holds under 0.005 of a row looks empty in J48's output.
    children = [child for child in tree.children(node) if tree.counts[child].sum() >= 0.005]
    return names[split.columns[0]], stand_ins, [ours(model, labelled, child) for child in children]


def rows_in(tree):
    return tree[1] if len(tree) == 2 else sum(map(rows_in, tree[2]))


def first_difference(a, b, either_order=False, depth=0):
    """Where two trees first differ, in words, or None."""

    def words(tree):
        if len(tree) == 2:
            return f"a leaf {tree[0]}"
        sizes = [round(float(rows_in(child)), 1) for child in tree[2]]
        return f"{tree[0]} into {sizes} {' '.join(tree[1])}".strip()

    here = f"at depth {depth} ({rows_in(a):.0f} rows) we have {words(a)}; it has {words(b)}"
    if len(a) != len(b) or a[0] != b[0]:
        return here
    if len(a) == 2:
        return None
    if a[1] != b[1] or len(a[2]) != len(b[2]):
        return here
    found = here
    for children in [b[2], b[2][::-1]] if either_order else [b[2]]:
        # J48 prints each leaf's rows to two decimals.
        if np.allclose([*map(rows_in, a[2])], [*map(rows_in, children)], atol=0.2):
            below = (
                first_difference(*pair, either_order, depth + 1)
                for pair in zip(a[2], children, strict=True)
            )
            if (found := next(filter(None, below), None)) is None:
                return None
    return found
