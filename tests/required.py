"""Programs that some tests need, and that a developer's machine may lack."""

import os
from typing import NoReturn

import pytest


def lacking(reason: str) -> NoReturn:
    """Skips the test, or fails it under `.ci/run`, where everything must be installed."""
    if os.environ.get("SKEWTREE_REQUIRE_PROGRAMS"):
        pytest.fail(reason)
    pytest.skip(reason)
