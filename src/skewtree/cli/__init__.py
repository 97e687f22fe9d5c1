"""The command line. Results go to standard output; notices and errors to standard error."""

import gc
import logging
import os
import sys
import warnings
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
from skewtree.runtime.errors import DataNotice, SkewtreeError

BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141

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


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status."""
    said: set[str] = set()

    def say_once(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            print(f"Notice: {message}", file=sys.stderr)

    for stream in (sys.stdout, sys.stderr):  # results are UTF-8 wherever they are sent
        getattr(stream, "reconfigure", lambda **_: None)(encoding="utf-8")
    logger, handler = logging.getLogger("skewtree"), logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="always", category=DataNotice):
            warnings.showwarning = say_once
            status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (SkewtreeError, CycloptsError) as error:
        return _fail(str(error), BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    except MemoryError:
        return _fail("There is not enough memory for this job.", 1)
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:
        return _fail(str(error), 1)
    finally:
        logger.removeHandler(handler)
    return status or 0


def run() -> int:
    """`main` as a whole process, which can afford to look for garbage less often."""
    gc.set_threshold(20_000)
    try:
        return main()
    finally:
        gc.freeze()


def _fail(message: str, status: int) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status
