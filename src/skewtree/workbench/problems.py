"""The library's messages rewritten for the page, where command-line options become buttons."""

import ast
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skewtree.workbench.records import ReadSettings

#: Matches an option as the file reader's messages write it: `--date-order dmy (date_order='dmy')`.
_OPTION = re.compile(r"--[a-z-]+ .{0,300}?\((\w+)=('.*?'|\".*?\"|\{.*?\}|\[\d+\]|\w+)\)")
_BUTTONS: dict[str, Callable[[Any], str]] = {
    "header": lambda row: f"Header in row {row}" if row else "No header",
    "skip_rows": lambda rows: f"Skip row {rows[0]}",
    "keep_footer": lambda _: "Keep the last rows",
    "date_order": lambda order: "Day first" if order == "dmy" else "Month first",
    "na": lambda word: f"{word} means missing",
    "not_na": lambda word: f"{word} is a value",
    "spellings": lambda way: f"{way.capitalize()} spellings",
    "kinds": lambda kinds: "Read {} as {}".format(*next(iter(kinds.items()))),
}


def in_plain_words(message: str, folder: Path) -> dict[str, Any]:
    """The message as `text` without the project's paths, and the `fixes` that it suggests."""
    fixes = []

    def as_button(found: re.Match[str]) -> str:
        name = found[1]
        try:
            value = ast.literal_eval(found[2])
            label = _BUTTONS.get(name, lambda value: f"{name.capitalize()} {value}")(value)
        except (ValueError, SyntaxError, TypeError, LookupError, AttributeError, StopIteration):
            return found[0]  # a cell's text that only looks like an option
        if name in ReadSettings.__struct_fields__:
            fixes.append({"label": label, "name": name, "value": value})
        return f"“{label}”"

    text = re.sub(re.escape(str(folder)) + r"[/\\]\w+[/\\]\w+[/\\]", "", message)
    text = _OPTION.sub(as_button, text)
    return {"text": re.sub(r"([Gg])ive (for example )?“", _choose, text), "fixes": fixes}


def _choose(found: re.Match[str]) -> str:
    return f"{'C' if found[1] == 'G' else 'c'}hoose {found[2] or ''}“"
