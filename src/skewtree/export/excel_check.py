"""Scoring rows with a workbook, by having LibreOffice calculate it."""

import datetime
import math
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from skewtree.data.schema import spelling
from skewtree.data.table import Table
from skewtree.export.excel import SCORES, workbook
from skewtree.export.excel_formulas import DAY, EPOCH, FIRST_DAY
from skewtree.export.outputs import unique_names
from skewtree.export.samples import CheckSample, SampleColumn
from skewtree.model.fitted_model import FittedModel, prediction_columns, route
from skewtree.runtime.errors import SkewtreeError


def run_workbook(model: FittedModel, sample: CheckSample, table: Table) -> tuple[list[Any], str]:
    """Each row's outputs. A number that is `predict`'s to a sheet's 15 digits is given as that."""
    names, n_rows = model.schema.names, table.n_rows
    data = {
        names[i]: _pasted(cells, table.columns[i], model.schema.columns[i].kind)
        for i, cells in sample.cells.items()
    }
    data[unique_names(["row"], names)[0]] = list(range(n_rows))  # so that no row is empty
    lines = calculated(workbook(model, n_rows, data))[SCORES][1 : n_rows + 1]
    expected = zip(
        *(each.tolist() for each in prediction_columns(model, route(model, table)).values()),
        strict=True,
    )
    found = [
        (None,) if line[2] == "" else tuple(map(_alike, line[1:], own, strict=False))
        for line, own in zip(lines, expected, strict=True)
    ]
    return found, (
        f"Had LibreOffice calculate the workbook on {sample.name}'s values, as skewtree read them. "
        "A sheet holds 15 digits."
    )


def _alike(cell: Any, expected: Any) -> Any:
    if isinstance(cell, str) or isinstance(expected, str):
        return expected if cell == spelling(expected) else cell
    return expected if math.isclose(cell, expected, rel_tol=1e-14) else cell


def _pasted(cells: SampleColumn, encoded: Any, kind: str) -> list[Any]:
    """Dates and times as a sheet holds them: in days."""
    if kind == "date":
        days = (encoded / 1000 / DAY + EPOCH).tolist()
        return [
            given if day < FIRST_DAY else day for day, given in zip(days, cells.values, strict=True)
        ]
    if kind == "numeric" and cells.form == "text":  # times, whose seconds are in `encoded`
        is_time = any(isinstance(each, str) and ":" in each for each in cells.values)
        return (encoded * 1000 / DAY if is_time else encoded).tolist()
    day = datetime.timedelta(days=1)
    return [each / day if isinstance(each, datetime.timedelta) else each for each in cells.values]


def calculated(content: bytes) -> dict[str, list[list[Any]]]:
    """The values of a workbook's sheets, by name, once LibreOffice has opened and saved it."""
    if (program := shutil.which("soffice") or shutil.which("libreoffice")) is None:
        raise SkewtreeError(
            "Checking a workbook needs LibreOffice, and `soffice` is not on the PATH."
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (path := folder / "model.xlsx").write_bytes(content)
        # With a profile of its own, it does not hand the job to a LibreOffice that is open.
        words = [program, f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
        words += ["--convert-to", "xlsx", "--outdir", str(folder / "out"), str(path)]
        run = subprocess.run(words, capture_output=True, stdin=subprocess.DEVNULL, check=False)
        if not (result := folder / "out" / path.name).exists():
            said = run.stderr.decode(errors="replace").strip()
            raise SkewtreeError(f"LibreOffice could not calculate the workbook. {said}")
        with CalamineWorkbook.from_path(result) as book:
            return {
                sheet: book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for sheet in book.sheet_names
            }
