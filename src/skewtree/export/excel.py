"""A model as an Excel workbook: its rules or its card, and formulas that score pasted rows.

Rows are pasted into `Data`, in any order of columns. Each line of `Scores` finds its cells there by
their headings, reads them, tests the rules or adds up the points, and looks up its leaf.
"""

import datetime
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from skewtree.data.schema import CLOCK, DURATION, Column, spelling
from skewtree.explanation.card import (
    adding_words,
    band_words,
    cut_off_words,
    item_names,
    total_words,
)
from skewtree.explanation.node_counts import node_counts
from skewtree.explanation.rules import rule_footnotes, rule_frame
from skewtree.explanation.summary import costs_apart, decision_lines
from skewtree.export import excel_formulas as formulas
from skewtree.export.excel_formulas import UNREADABLE, Conditions, refusal
from skewtree.export.outputs import require_one_leaf_a_row
from skewtree.io.write import write_cell
from skewtree.model.fitted_model import FittedModel, output_names, size_words
from skewtree.runtime.options import whole
from skewtree.tree.card import Scorecard
from skewtree.tree.regions import Conjunction, Subject, paths
from skewtree.tree.wording import subject_words

SCORES = "Scores"
#: Excel's limits.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_FORMULA = 1_048_574, 16_384, 8192
#: Whole columns, so that deleting rows in `Data` breaks no formula.
_DATA = "Data!$A:$AMJ"
#: Stands for the line's number in a formula.
_ROW = "\0"
_WIDEST = 70


class _Step(NamedTuple):
    """A column of `Scores`."""

    title: Any
    formula: str
    style: str = "working"


def workbook(
    model: FittedModel, rows: int, data: Mapping[str, Sequence[Any]] | None = None
) -> bytes:
    """With formulas for so many `rows`. `data` is put in as if it had been pasted."""
    require_one_leaf_a_row(model.tree, "a workbook")
    if (rows := whole({"rows": rows}, "rows", 1)) > _MOST_ROWS:
        raise refusal(f"a sheet has room for {_MOST_ROWS:,} rows, and not {rows:,}")
    return _Book(model).written(rows, data)


class _Book:
    def __init__(self, model: FittedModel) -> None:
        self._model, self._stream = model, io.BytesIO()
        self._columns = {i: model.schema.columns[i] for i in model.tree.used_columns}
        self._leaves = "Totals" if model.is_scorecard else "Rules"
        self._book = book = xlsxwriter.Workbook(self._stream, {"in_memory": True})
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # the same every time
        heading = {"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"}
        styles: dict[str, dict[str, Any]] = {
            "heading": heading | {"bg_color": "#E8EEF4"},
            "working heading": heading | {"font_color": "#5F6B78"},
            "title": {"bold": True, "font_size": 14},
            "bold": {"bold": True},
            "plain": {"valign": "top"},
            "words": {"text_wrap": True, "valign": "top"},
            "share": {"num_format": "0.0%", "valign": "top"},
            "working": {"font_color": "#5F6B78"},
            "warning": {"font_color": "#B34A00", "bold": True},
        }
        self._styles = {
            name: book.add_format(style | {"align": "left"}) for name, style in styles.items()
        }
        names = ["About", *["Card"] * model.is_scorecard, self._leaves, "Data", SCORES]
        self._sheets = {name: book.add_worksheet(name) for name in (*names, "Columns", "Spellings")}

    def written(self, rows: int, data: Mapping[str, Sequence[Any]] | None) -> bytes:
        self._about(rows)
        pasted = data or {column.name: () for column in self._columns.values()}
        self._table("Data", list(pasted), zip(*pasted.values(), strict=True))
        lookups = self._leaf_table()
        self._scores(self._steps(lookups), rows)
        self._book.close()
        return self._stream.getvalue()

    def _table(
        self, name: str, header: Sequence[Any], lines: Iterable[Sequence[Any]], shares: Any = ()
    ) -> None:
        """The columns numbered in `shares` are shown as percentages."""
        sheet, widths = self._sheets[name], [len(str(title)) for title in header]
        for column, title in enumerate(header):
            write_cell(sheet, 0, column, title, self._styles["heading"])
        for row, line in enumerate(lines, 1):
            for column, value in enumerate(line):
                style = (
                    "share" if column in shares else "words" if isinstance(value, str) else "plain"
                )
                write_cell(sheet, row, column, value, self._styles[style])
                widths[column] = max(widths[column], len(value) if isinstance(value, str) else 8)
            _fit_height(sheet, row, line, _WIDEST)
        for column, width in enumerate(widths):
            sheet.set_column(column, column, min(width + 2, _WIDEST))
        sheet.freeze_panes(1, 0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)

    def _about(self, rows: int) -> None:
        model, sheet = self._model, self._sheets["About"]
        kind = (
            "scorecard"
            if model.is_scorecard
            else "rule set"
            if model.is_rule_set
            else "decision tree"
        )
        deciding = ["The sheet Rules has each rule, with its answer."]
        deciding += [] if model.is_scorecard else rule_footnotes(model)
        if isinstance(model.tree, Scorecard):
            deciding = [f"{adding_words(model.tree)} {cut_off_words(model)}"]
        prices, sentences = costs_apart(model)
        by_class = [
            f"If the truth is {truth}: "
            + ", ".join(map("{} costs {}".format, prices[0][1:], own, strict=True))
            for truth, *own in prices[1:]
        ]
        sections = {
            "To score rows": [
                "Paste a table at A1 of the sheet Data, with its headings in the first row. Its "
                "columns may be in any order, and it may have others.",
                "Read each row's answer in the same row of Scores. Columns lists what is needed.",
                f"Scores has formulas for {rows:,} rows. For more, fill its last row down.",
                "An empty cell is a missing value. A row with a cell that cannot be read gets no "
                "answer, and a note that names the column.",
            ],
            "How it decides": [*deciding, *decision_lines(model)],
            "Costs": [*by_class, *sentences],
        }
        target = f" for {model.target}" if model.target else ""
        lines = [(f"A {kind}{target}", "title"), (size_words(model), "words")]
        for title, own in sections.items():
            lines += [(None, "words"), (title, "bold"), *((n, "words") for n in own)] if own else []  # type: ignore[list-item]
        for row, (text, style) in enumerate(lines):
            write_cell(sheet, row, 0, text, self._styles[style])
            _fit_height(sheet, row, [text], 100)
        sheet.set_column(0, 0, 100)
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)

    def _leaf_table(self) -> dict[str, str]:
        """Writes a line for each leaf, in the order of their numbers. Gives each column's range."""
        model, tree = self._model, self._model.tree
        frame = rule_frame(model, node_counts(model), "leaves").sort_values("leaf")
        outputs = [name for name in output_names(model) if name not in ("leaf", "total")]
        figures = [name for name in ("event_rate", "saving", "rows") if name in frame]
        frame = frame[["leaf", "rule", *outputs, *figures]]
        titles = {
            "event_rate": f"training rate of {model.risk}",
            "saving": "training saving",
            "rows": "training rows",
        }
        if isinstance(tree, Scorecard):
            frame["rule"], titles["rule"] = (
                [total_words(tree, leaf) for leaf in frame["leaf"]],
                "total",
            )
            frame["above"] = [None, *tree.edges]
        names = list(frame)
        shares = [i for i, name in enumerate(names) if name in (*outputs[1:], "event_rate")]
        lines = frame.astype(object).itertuples(index=False)
        self._table(self._leaves, [titles.get(name, name) for name in names], lines, shares)
        return {name: _range(self._leaves, i, 2, len(frame) + 1) for i, name in enumerate(names)}

    def _readings(self) -> Iterator[tuple[str, str, str]]:
        """Writes `Columns` and `Spellings`. Gives the ranges of each column's spellings."""
        needs = [(column.name, _holds(column), None) for column in self._columns.values()]
        self._table("Columns", ["column", "what it holds", "its place in Data"], needs)
        for row in range(1, len(needs) + 1):
            found = f"INDEX(1*EXACT(INDEX({_DATA},1,0),A{row + 1}),0)"
            self._sheets["Columns"].write_formula(
                row, 2, f'=IFERROR(MATCH(1,{found},0),"lacking")', None, ""
            )
        lines: list[tuple[Any, ...]] = []
        ranges = []
        for column in self._columns.values():
            first, own = len(lines) + 2, formulas.spellings(column)
            lines += [(column.name, key, code, formulas.outline(key)) for key, code in own.items()]
            ranges.append(
                [_range("Spellings", i, first, len(lines) + 1) * bool(own) for i in (1, 2, 3)]
            )
        header = [
            "column",
            "spelling",
            f"code ({formulas.MISSING} is missing)",
            "without case or spacing",
        ]
        self._table("Spellings", header, lines)
        return (tuple(each) for each in ranges)  # type: ignore[misc]

    def _steps(self, lookups: dict[str, str]) -> list[_Step]:
        """The columns of `Scores`: the answers, and then the working."""
        model, tree, schema = self._model, self._model.tree, self._model.schema
        card, names = tree if isinstance(tree, Scorecard) else None, output_names(model)
        found = paths(tree, schema)
        tests = (
            [b.conditions for i in card.items for b in i.bands]
            if card
            else [found[n] for n in tree.leaves]
        )
        sums = list(dict.fromkeys(s for path in tests for s in path if not isinstance(s, int)))
        subjects: list[Subject] = [*self._columns, *sums]
        note = 1 + len(names)
        first_given = note + 1 + (len(card.items) if card else 0)
        first_read = first_given + len(self._columns)
        cells = {subject: _cell(first_read + i) for i, subject in enumerate(subjects)}

        working = []
        for place, column in enumerate(self._columns.values(), 2):
            given = f"INDEX({_DATA},ROW(),Columns!$C${place})"
            working.append(_Step(column.name, f'IF(ISBLANK({given}),"",{given})'))
        for place, (column, ranges) in enumerate(
            zip(self._columns.values(), self._readings(), strict=True)
        ):
            read = formulas.reading(column, _cell(first_given + place), *ranges)
            if model.strict and column.has_levels:
                read = f"IF({read}=0,{UNREADABLE},{read})"
            working.append(_Step(f"{column.name}, as read", read))
        for terms in sums:
            cuts = {at for path in tests if terms in path for at in path[terms].region[1:3]}
            total = formulas.weighted_sum([(f, cells[i]) for f, i in terms], sorted(cuts - {None}))  # type: ignore[arg-type]
            working.append(_Step(subject_words(terms, schema), total))
        last_read = first_read + len(subjects) - 1
        unread = f"MATCH({UNREADABLE},{_cell(first_read)}:{_cell(last_read)},0)"
        headings = f"${xl_col_to_name(first_read)}$1:${xl_col_to_name(last_read)}$1"
        problem = (
            f'IFERROR("Cannot read "&SUBSTITUTE(INDEX({headings},{unread}),", as read",""),"")'
        )

        conditions, points = Conditions(schema, cells), list[_Step]()
        if card:
            points = self._card(card, conditions)
            total = (
                f"Card!$C$2+SUM({_cell(note + 1)}:{_cell(first_given - 1)})"
                if points
                else "Card!$C$2"
            )
            leaf = f'1+COUNTIF({lookups["above"]},"<"&{_cell(1 + names.index("total"))})'
        else:
            start = first_given + len(working)
            working += self._rules(tests, conditions)
            met = f"MATCH(1,{_cell(start)}:{_cell(start + len(tests) - 1)},0)"
            total, leaf = "", f"INDEX({lookups['leaf']},{met})"
        line = f"MATCH({_cell(1 + names.index('leaf'))},{lookups['leaf']},0)"
        answers = [
            _Step(
                name,
                {"leaf": leaf, "total": total}.get(name) or f"INDEX({lookups[name]},{line})",
                "share" if name.startswith("p_") else "plain",
            )
            for name in names
        ]
        is_empty, has_none = f'$A{_ROW}=""', f'OR($A{_ROW}="",{_cell(note)}<>"")'
        return [
            _Step("row", f'IF(COUNTA(INDEX({_DATA},ROW(),0))=0,"",ROW())', "plain"),
            *(s._replace(formula=f'IF({has_none},"",{s.formula})') for s in answers),
            _Step("note", f'IF({is_empty},"",{problem})' if subjects else '""', "warning"),
            *(s._replace(formula=f'IF({has_none},"",{s.formula})') for s in points),
            *(s._replace(formula=f'IF({is_empty},"",{s.formula})') for s in working),
        ]

    def _rules(self, rules: list[Conjunction], conditions: Conditions) -> list[_Step]:
        noun = "rule" if self._model.is_rule_set else "leaf"
        return [
            _Step(f"meets {noun} {leaf}", f"IF({conditions.all_of(path.values())},1,0)")
            for leaf, path in zip(self._model.tree.leaves.tolist(), rules, strict=True)
        ]

    def _card(self, card: Scorecard, conditions: Conditions) -> list[_Step]:
        """Writes the card. Gives each item's points, which are taken from its cells."""
        schema, steps = self._model.schema, []
        lines: list[list[Any]] = [["base", "every row", card.base, card.counts[0].sum()]]
        for name, item in zip(item_names(card, schema), card.items, strict=True):
            terms = []
            for band, counts in zip(item.bands, item.counts, strict=False):
                lines.append([name, band_words(band, schema), band.points, counts.sum()])
                terms.append(
                    f"IF({conditions.all_of(band.conditions.values())},Card!$C${len(lines) + 1},0)"
                )
            steps.append(_Step(f"points_{name}", "+".join(terms), "plain"))
        self._table("Card", ["item", "condition", "points", "training rows"], lines)
        return steps

    def _scores(self, steps: list[_Step], rows: int) -> None:
        sheet = self._sheets[SCORES]
        if len(steps) > _MOST_COLUMNS:
            raise refusal(f"it needs more than a sheet's {_MOST_COLUMNS:,} columns")
        for column, (title, formula, style) in enumerate(steps):
            if len(formula.replace(_ROW, str(_MOST_ROWS))) >= _LONGEST_FORMULA:
                raise refusal(f"the formula for {title!r} is longer than Excel allows")
            heading = self._styles["working heading" if style == "working" else "heading"]
            write_cell(sheet, 0, column, title, heading)
            sheet.set_column(
                column, column, 30 if style == "warning" else min(max(len(title) + 2, 10), 24)
            )
            if style == "warning":
                more = f"COUNTA(INDEX({_DATA},COUNTA($A:$A)+1,0))>0"
                words = '"DATA HAS MORE ROWS: fill the last row down"'
                sheet.write_formula(0, column, f'=IF({more},{words},"note")', heading, "")
            for row in range(1, rows + 1):
                # Without a stored result, LibreOffice too calculates it on opening.
                own = formula.replace(_ROW, str(row + 1))
                sheet.write_formula(row, column, f"={own}", self._styles[style], "")
        sheet.freeze_panes(1, 1)


def _fit_height(sheet: Any, row: int, values: Iterable[Any], width: int) -> None:
    """Not every program makes room for wrapped text by itself."""
    longest = max((len(value) for value in values if isinstance(value, str)), default=0)
    if longest > width:
        sheet.set_row(row, min(15 * (int(longest * 1.1) // width + 1), 400))


def _cell(column: int) -> str:
    return f"{xl_col_to_name(column)}{_ROW}"


def _range(sheet: str, column: int, first: int, last: int) -> str:
    letter = xl_col_to_name(column)
    return f"{sheet}!${letter}${first}:${letter}${last}"


def _holds(column: Column) -> str:
    if column.has_levels:
        shown = ", ".join(map(spelling, column.levels[:12]))
        return f"one of {shown}" + ", ..." * (len(column.levels) > 12)
    units = {DURATION: "a time, such as 36:10:00", CLOCK: "a time of day", "%": "a percentage"}
    kinds = {"date": "a date", "boolean": "TRUE or FALSE"}
    return kinds.get(column.kind) or units.get(column.unit) or "a number"
