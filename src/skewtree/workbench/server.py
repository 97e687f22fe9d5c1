"""Starting the workbench."""

import logging
import socket
import sys
import tempfile
import threading
import warnings
import webbrowser
from pathlib import Path

import numpy as np
import platformdirs
import uvicorn

import skewtree
from skewtree.runtime.errors import DataNotice, SkewtreeError
from skewtree.workbench.auth import AccessGuard
from skewtree.workbench.projects import Projects
from skewtree.workbench.routes import application


def serve(data: Path | None, port: int, browser: bool, folder: Path | None) -> None:
    """Run the server until Ctrl-C. Without `data`, the last project is opened again."""
    if not 0 <= port < 2**16:
        raise SkewtreeError(f"--port must be from 0 to 65535, not {port}.")
    if data is not None and not data.is_file():
        raise SkewtreeError(f"Cannot open {data}: there is no such file.")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SkewtreeError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    warnings.simplefilter("ignore", DataNotice)  # they belong in the page
    projects = Projects(folder or platformdirs.user_data_path("skewtree") / "workbench")
    with listener, tempfile.TemporaryDirectory(prefix="skewtree-") as scratch:
        guard = AccessGuard(application(projects, Path(scratch)))
        home = f"http://127.0.0.1:{listener.getsockname()[1]}"
        projects.lock.acquire()  # so that the page can show itself, and waits for the table
        threading.Thread(target=_prepare, args=(projects, data), daemon=True).start()
        print(f"{home}/{guard.token}/", flush=True)
        print(f"Your work is kept in {projects.folder}. Press Ctrl-C to stop.", file=sys.stderr)
        if browser:
            threading.Thread(
                target=webbrowser.open, args=(f"{home}/{guard.ticket}",), daemon=True
            ).start()
        else:
            guard.ticket = None
        settings = uvicorn.Config(
            guard, ws="none", lifespan="off", log_level="warning", timeout_graceful_shutdown=1
        )
        try:
            uvicorn.Server(settings).run([listener])
        except KeyboardInterrupt:
            pass
        finally:
            if projects.project:
                projects.project.cancel()


def _prepare(projects: Projects, data: Path | None) -> None:
    """Open the table, and load the compiled code while the user looks at it."""
    try:
        if data is not None:
            projects.open_table(data)
        elif recent := projects.listed():
            projects.resume(recent[0]["key"])
    except SkewtreeError as error:
        logging.getLogger("skewtree").error(str(error))
    finally:
        projects.lock.release()
    X = np.random.default_rng(0).normal(size=(60, 2))
    for tree in (skewtree.TreeClassifier(), skewtree.AutoTreeClassifier(2, progress=False)):
        tree.fit(X, X[:, 0] > 0).predict(X)
