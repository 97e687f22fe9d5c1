"""The command line. Results go to standard output; notices and errors to standard error."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from skewtree.runtime.errors import DataNotice, SkewtreeError

BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141
#: So many new modules between two collections mean that a library is loading.
_MANY_MODULES = 20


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
            from skewtree.cli.commands import run_command  # here, where Ctrl-C is answered

            status = run_command(arguments)
        sys.stdout.flush()
    except SkewtreeError as error:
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
    except Exception as error:
        if _was_interrupted(error):
            return _fail("Interrupted.", INTERRUPTED)
        raise
    finally:
        logger.removeHandler(handler)
    return status or 0


def run() -> int:
    """The console script: `main`, with less garbage collection, as the process is its own."""
    gc.set_threshold(20_000)
    if sys.argv[1:2] != ["workbench"]:  # which may run for days, and must be able to free anything
        gc.callbacks.append(_ImportsAreKept())
    try:
        return main()
    finally:
        gc.freeze()


class _ImportsAreKept:
    """Spares the collector from searching what libraries make as they load, none of it garbage."""

    def __init__(self) -> None:
        self._modules = len(sys.modules)

    def __call__(self, *_: object) -> None:
        if len(sys.modules) > self._modules + _MANY_MODULES:
            gc.freeze()
        self._modules = len(sys.modules)


def _was_interrupted(error: BaseException | None) -> bool:
    """A library that Ctrl-C stops while it is being imported may raise an error of its own."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _was_interrupted(error.__context__)
    )


def _fail(message: str, status: int) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status
