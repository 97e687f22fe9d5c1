"""The table of commands."""

from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Parameter

import skewtree
from skewtree.cli import (
    compare,
    draw,
    evaluate,
    explain,
    export,
    fit,
    inspect,
    next_test,
    predict,
    report,
    resize,
    rules,
    show,
    tune,
    workbench,
)
from skewtree.runtime.errors import SkewtreeError

app = App(
    name="skewtree",
    help="Small, readable decision trees for rare classes and unequal costs.",
    version=skewtree.__version__,
    default_parameter=Parameter(negative_iterable=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: tuple[Any, ...] = (
    fit.fit,
    predict.predict,
    show.show,
    resize.resize,
    inspect.inspect,
    evaluate.evaluate,
    evaluate.cross_validate,
    tune.tune,
    compare.compare,
    next_test.next_test,
    rules.rules,
    explain.explain,
    draw.draw,
    report.report,
    export.export,
    workbench.workbench,
)
for _place, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_place)


def run_command(arguments: Sequence[str] | None) -> int | None:
    """Run the command that the arguments name, or else those of the process."""
    try:
        return app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise SkewtreeError(str(error)) from error
