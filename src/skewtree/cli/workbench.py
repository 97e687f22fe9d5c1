"""`skewtree workbench`."""

from pathlib import Path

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
