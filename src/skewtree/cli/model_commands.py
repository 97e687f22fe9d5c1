"""The commands that use a saved model: to predict, explain, show, resize or export."""

import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import skewtree
from skewtree.cli.options import ClusterOptions, FoldOptions, cluster_for
from skewtree.cli.queue import QueueOptions, queued
from skewtree.cli.review_options import ReviewOptions
from skewtree.cli.tables import (
    FileOptions,
    LabelledTable,
    TableOptions,
    check_output,
    rows_to_count,
    write_frames,
    write_scored,
)
from skewtree.export.documents import Page, Picture, save_figure
from skewtree.runtime.errors import SkewtreeError, notify
from skewtree.runtime.output import replacing
from skewtree.tree.wording import printable

_FORMATS = {".sql": "sql", ".py": "python", ".onnx": "onnx", ".dot": "dot", ".gv": "dot"}
_FORMATS |= {".xlsx": "excel", ".pmml": "pmml"}
DIFFERS = 1


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    keep: list[str] | None = None,
    queue: QueueOptions | None = None,
    file: FileOptions | None = None,
    cluster: ClusterOptions | None = None,
) -> None:
    """Write each row's decision, leaf and probabilities, in the order of the table.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table with the columns that the tree uses, a folder of Parquet files, or `-` for standard
        input.
    out
        A .csv, .tsv, .xlsx or .parquet file; CSV on standard output by default.
    keep
        A column to copy to the output, such as an ID.
    """
    check_output(out, model, data)
    loaded = skewtree.load(model)
    if queue and queue != QueueOptions():
        write_frames([queued(loaded, data, file, keep or [], queue)], out)
        return
    with cluster_for(data, cluster) as client:
        write_scored(loaded, loaded.predict_frame, data, file, keep, out, client)


def explain(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    keep: list[str] | None = None,
    top: int | None = None,
    risk: str | None = None,
    both_ways: Annotated[bool, Parameter(negative=())] = False,
    codes: Path | None = None,
    fixed: list[str] | None = None,
    file: FileOptions | None = None,
) -> None:
    """Write each row's rule, expected costs, ranked reasons, and what would change its decision.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table with the columns that the tree uses, or `-` for standard input.
    out
        A .csv, .tsv, .xlsx or .parquet file; CSV on standard output by default.
    keep
        A column to copy to the output, such as an ID.
    top
        The most reasons to give for a row; all by default.
    risk
        The class whose probability the effects measure.
    both_ways
        Also give what spoke against the decision.
    codes
        A table of your own reason codes, with the columns code, wording, and column or condition.
    fixed
        A column that a person cannot change, which `other_if` then avoids.
    """
    from skewtree.explanation.reason_lists import ReasonLists
    from skewtree.explanation.reasons import reason_frame

    check_output(out, model, data, codes)
    loaded = skewtree.load(model)
    lists = ReasonLists(loaded, top, risk, both_ways, _codes_in(codes))

    def reasons(rows: Any) -> Any:
        """Parquet takes plain text, since each part of a long table has its own categories."""
        frame = reason_frame(lists, rows, fixed or ())
        if out is None or out.suffix.lower() != ".parquet":
            return frame
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), "string"))

    write_scored(loaded, reasons, data, file, keep, out)


def _codes_in(path: Path | None) -> Any:
    if path is None:
        return None
    from skewtree.io.read import read_as_written

    return read_as_written(path)


def next_test(
    model: Path,
    data: Path,
    /,
    *,
    unavailable: list[str] | None = None,
    file: FileOptions | None = None,
) -> None:
    """Say, for each partly filled row, which test to order next and what it costs.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table in which a column that is absent, or an empty cell, has not been tested.
    unavailable
        A test that cannot be had. Rows go on as they would with a missing value.
    """
    from skewtree.io.write import write_csv

    loaded = skewtree.load(model)
    table = skewtree.read_table(data, schema=loaded.schema, **(file or FileOptions()).given())
    write_csv([loaded.next_tests(table, unavailable or ())], sys.stdout)


def rules(
    model: Path,
    data: Path | None = None,
    /,
    *,
    out: Path | None = None,
    view: Literal["leaves", "decisions"] = "leaves",
    points: Annotated[bool, Parameter(negative=())] = False,
    unlabelled: Annotated[bool, Parameter(negative=())] = False,
    table: TableOptions | None = None,
) -> None:
    """List a model's rules, with their counts and measures.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table to measure the rules on, in place of the training rows.
    out
        A .csv, .tsv, .xlsx or .parquet file with every measure. Without it, a terminal shows the
        rules in words, and a pipe gets CSV.
    view
        `decisions` merges leaves that lead to the same action.
    points
        List a scorecard's points, in place of its ranges of the total.
    unlabelled
        The table has no target, so count only its rows.
    """
    from skewtree.explanation.rules import rule_text

    check_output(out, model, data)
    loaded = skewtree.load(model)
    if points:
        if data:
            raise SkewtreeError("--points lists the training rows, and takes no table.")
        write_frames([loaded.points()], out)
        return
    X, y, weights, counts = rows_to_count(loaded, data, table, not unlabelled)
    frame = loaded.rules(X, y, weights, counts=counts, view=view)
    if out is None and sys.stdout.isatty():
        print(rule_text(frame, loaded))
    else:
        write_frames([frame], out)


def draw(
    model: Path,
    data: Path | None = None,
    /,
    *,
    out: Path | None = None,
    view: Literal["leaves", "decisions"] = "leaves",
    max_leaves: int = 32,
    root: int = 0,
    tradeoff: Annotated[bool, Parameter(negative=())] = False,
    unlabelled: Annotated[bool, Parameter(negative=())] = False,
    table: TableOptions | None = None,
) -> None:
    """Draw a model as SVG or PNG.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table whose counts are shown in place of the training rows'.
    out
        An .svg or .png file; SVG on standard output by default.
    view
        `decisions` folds each branch that has one decision throughout.
    max_leaves
        Beyond this many (32 by default), the branches with the fewest rows are folded.
    root
        The node to start from, such as one that was folded.
    tradeoff
        Draw the cost of each size, as `fit` measured it, in place of the model.
    unlabelled
        The table has no target, so count only its rows.
    """
    check_output(out, model, data)
    if out:
        Picture.checked_suffix(out)
    loaded = skewtree.load(model)
    if tradeoff:
        if out is None:
            raise SkewtreeError("--tradeoff needs --out, an .svg or .png file.")
        save_figure(loaded.tradeoff().plot(), out)
        return
    X, y, _, counts = rows_to_count(loaded, data, table, not unlabelled)
    picture = loaded.to_svg(X, y, counts=counts, view=view, max_leaves=max_leaves, root=root)
    if out:
        picture.save(out)
    else:
        print(picture, end="")


def show(model: Path, /) -> None:
    """Print a saved model: its costs, its tree or rules, and why a tree is no larger.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    """
    loaded = skewtree.load(model)
    for notice in loaded.notices:
        notify(printable(notice))
    print(loaded.describe())


def report(
    model: Path,
    data: Path | None = None,
    /,
    *,
    out: Path,
    test: Path | None = None,
    title: str | None = None,
    refits: int | None = None,
    table: TableOptions | None = None,
    folds: FoldOptions | None = None,
    review: ReviewOptions | None = None,
) -> None:
    """Write one HTML page on a model: its policy, saving, limits, rules, errors and stability.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        The table that it was fitted on. Its weights, counts, row costs, groups, times and folds are
        those of the fit, unless options give others.
    out
        An .html file.
    test
        A table that it has not seen. Without one, the held-out metrics are cross-validated.
    title
        The page's heading.
    refits
        The number of bootstrap refits. By default it is 3 to 100, by the table's size.
    """
    review, asked = review or ReviewOptions(), dict[str, Any]()
    check_output(out, model, data, test, review.model_file)
    Page.checked_suffix(out)
    loaded, table, folds = skewtree.load(model), table or TableOptions(), folds or FoldOptions()
    train = held = None
    if review != ReviewOptions() and not (data or test):
        raise SkewtreeError("--against and --by need a table.")
    if data:  # the review is of the rows that are held out
        own = ReviewOptions() if test else review
        train, asked = own.read(data, table, None, loaded, folds.columns, refit=True)
    if test:
        held, asked = review.read(test, table, None, loaded, {"groups": None})
    page = loaded.report(
        _given(train), _given(held), title=title, refits=refits, cv=folds.cv, **asked
    )
    page.save(out)


def _given(rows: LabelledTable | None) -> Any:
    from skewtree.data.dataset import Dataset

    return rows and Dataset(rows.X, rows.y, **rows.roles)


def resize(
    model: Path,
    /,
    *,
    leaves: int | None = None,
    questions: int | None = None,
    out: Path | None = None,
) -> None:
    """Pick another size from an automatic tree's or a scorecard's trade-off, without refitting.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    leaves
        The most leaves that the tree may have.
    questions
        The most questions that the scorecard may have.
    out
        Where to save the resized model.
    """
    check_output(out, model)
    loaded = skewtree.load(model)
    if leaves is not None and questions is None:
        resized = loaded.with_leaves(leaves)
    elif questions is not None and leaves is None:
        resized = loaded.with_questions(questions)
    else:
        raise SkewtreeError(
            "Give the new size: --leaves for a tree, or --questions for a scorecard."
        )
    if out:
        resized.save(out)
    print(resized.describe())


def export(
    model: Path,
    /,
    *,
    to: Literal["sql", "python", "onnx", "excel", "pmml", "dot"] | None = None,
    out: Path | None = None,
    dialect: str | None = None,
    table: str | None = None,
    prefix: str = "",
    rows: int | None = None,
    reasons: int = 0,
    codes: Path | None = None,
    check: Path | None = None,
    connect: str | None = None,
    file: FileOptions | None = None,
) -> int:
    """Write a model as SQL, Python, ONNX, Excel, PMML or Graphviz DOT: exactly, or not at all.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    to
        By default the format that the name of `--out` ends in, or else SQL.
    out
        Where to write; standard output by default.
    dialect
        sqlite, duckdb, postgresql, mysql, sqlserver, bigquery, snowflake or spark. By default that
        of `--connect`, or else sqlite.
    table
        The table that the query reads, such as `risk.loans`; `data` by default.
    prefix
        Goes before the names of the query's new columns.
    rows
        For Excel: how many rows it has formulas for; 1,000 by default.
    reasons
        For SQL, Python and a scorecard's PMML: give so many of each row's reasons.
    codes
        A table of your own reason codes, as for `explain`.
    check
        A file to run the export on, loaded as a user of the database would. If any row differs from
        `predict`, nothing is written and the exit status is 1.
    connect
        A database: `postgresql://me@host/db`, `mysql://me@host/db`, `sqlite:///loans.db` or
        `duckdb:///loans.duckdb`. The query is checked on its `--table`, which is only read. With
        `--check`, it is checked on that file in a temporary table instead.
    """
    from skewtree.export.connections import connected, database_file, dialect_of

    check_output(out, model, check, codes, database_file(connect) if connect else None)
    form = to or (_FORMATS.get(out.suffix.lower()) if out else "sql")
    if form is None:
        raise SkewtreeError(f"Give --to, or end the name of {out} in one of {', '.join(_FORMATS)}.")
    if rows is not None and form != "excel":
        raise SkewtreeError("--rows is only for an Excel workbook.")
    if form in ("onnx", "excel") and out is None and sys.stdout.isatty():
        raise SkewtreeError("That format is not text. Give --out a file to write it to.")
    if connect and not (form == "sql" and (check or table)):
        raise SkewtreeError("--connect is only for checking SQL, on --table NAME or --check DATA.")
    dialect = dialect_of(connect, dialect) if connect else dialect or "sqlite"
    loaded = skewtree.load(model)
    explained = {"reasons": reasons, "codes": _codes_in(codes)} if reasons or codes else {}
    if explained and form not in ("sql", "python", "pmml"):
        raise SkewtreeError("--reasons and --codes are only for SQL, Python and PMML.")
    made = (
        loaded.to_sql(table or "data", dialect, prefix=prefix, **explained)
        if form == "sql"
        else getattr(loaded, f"to_{form}")(**explained, **({} if rows is None else {"rows": rows}))
    )
    if check or connect:
        options = (file or FileOptions()).given() if check else {"table": table}
        opened = closing(connected(connect, read_only=not check)) if connect else nullcontext()
        with opened as connection:
            result = loaded.check_export(
                check, form, dialect, connection=connection, prefix=prefix, **explained, **options
            )
        print(result, file=sys.stderr)
        if not result:
            return DIFFERS
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        stream.write(made.encode() if isinstance(made, str) else made)
    return 0
