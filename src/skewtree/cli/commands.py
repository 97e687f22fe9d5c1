"""The table of commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cyclopts import App, CycloptsError, Parameter

import skewtree
from skewtree.cli import evaluate_commands, model_commands, monitor_command, train_commands
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.extras import optional


def workbench(
    data: Path | None = None, /, *, port: int = 0, browser: bool = True, folder: Path | None = None
) -> None:
    """Fit, edit and export trees in your browser. Only this machine can reach it.

    Parameters
    ----------
    data
        A table to open. By default your last work is taken up again.
    port
        Any free one by default.
    browser
        Whether to open the page. Its address is printed either way.
    folder
        Where work is kept, with a copy of each table. By default, your user's data folder.
    """
    for module in ("starlette", "uvicorn", "platformdirs", "filelock"):
        optional(module, "workbench")
    from skewtree.workbench.server import serve

    serve(data, port, browser, folder)


app = App(
    name="skewtree",
    help="Small, readable decision trees for rare classes and unequal costs.",
    version=skewtree.__version__,
    default_parameter=Parameter(negative_iterable=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: tuple[Any, ...] = (
    train_commands.fit,
    model_commands.predict,
    model_commands.show,
    model_commands.resize,
    train_commands.inspect,
    evaluate_commands.evaluate,
    evaluate_commands.cross_validate,
    train_commands.tune,
    evaluate_commands.compare,
    model_commands.next_test,
    model_commands.rules,
    model_commands.explain,
    model_commands.draw,
    model_commands.report,
    model_commands.export,
    monitor_command.monitor,
    workbench,
)
for _place, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_place)


def run_command(arguments: Sequence[str] | None) -> int | None:
    """Run the command that the arguments name, or else those of the process."""
    try:
        return app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise SkewtreeError(str(error)) from error
