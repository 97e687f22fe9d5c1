"""A fit or a search that runs in the background, and can be watched and cancelled."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import msgspec

import skewtree
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import abandoned_on, give_up_if_abandoned
from skewtree.workbench.project_table import ProjectTable
from skewtree.workbench.recipes import keywords, maker
from skewtree.workbench.records import MethodChoice

_MOST_TUNING_ROWS = 200


class Fitted(NamedTuple):
    estimator: Any
    #: After a search, with the winner's parameters.
    method: MethodChoice
    tuning: list[dict[str, Any]]


class Job:
    """A fit on its own thread, which calls `keep` with the result unless it is cancelled."""

    def __init__(
        self, method: MethodChoice, table: ProjectTable, keep: Callable[["Job", Fitted], None]
    ) -> None:
        self.table, self._method, self._keep = table, method, keep
        self._estimator = maker(method.name)(**keywords(method, table))
        if method.mode == "tuned" and not method.grid:
            raise SkewtreeError("Give some values to try for at least one setting.")
        self._rows = table.rows("training")
        self.cancelled, self._start = threading.Event(), time.monotonic()
        #: The share that is done, where that is known.
        self.done: float | None = None
        self.failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not self.cancelled.is_set()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def _run(self) -> None:
        try:
            with abandoned_on(self.cancelled):
                fitted = self._fit()
            self._keep(self, fitted)
        except CancelledError:
            pass
        except Exception as error:
            self.failure = error
            if not isinstance(error, SkewtreeError | MemoryError):
                logging.getLogger("skewtree").exception("The fit failed.")

    def _advance(self, done: float) -> None:
        self.done = done
        give_up_if_abandoned()

    def _fit(self) -> Fitted:
        (X, y, weights), method = self._rows, self._method
        if method.mode != "tuned":
            if hasattr(self._estimator, "progress"):
                self._estimator.set_params(progress=self._advance)
            return Fitted(self._estimator.fit(X, y, weights), method, [])
        found = skewtree.tune(
            self._estimator,
            method.grid,
            X,
            y,
            sample_weight=weights,
            outer=None,
            progress=self._advance,
        )
        parameters = method.parameters | found.best_params
        return Fitted(
            found.best_estimator,
            msgspec.structs.replace(method, parameters=parameters),
            found.table.head(_MOST_TUNING_ROWS).to_dict("records"),
        )
