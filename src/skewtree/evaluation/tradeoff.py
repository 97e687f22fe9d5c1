"""`Tradeoff`: the figures of each size of an automatic tree, as a frame that can draw itself."""

from typing import Any

import pandas as pd


class _Plot(pd.plotting.PlotAccessor):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if arguments or options:
            return super().__call__(*arguments, **options)
        from skewtree.evaluation.plots import tradeoff_figure

        return tradeoff_figure(self._parent)


class Tradeoff(pd.DataFrame):
    """A DataFrame whose `plot()`, without arguments, draws cost against size as a `Figure`."""

    @property
    def plot(self) -> _Plot:
        return _Plot(self)
