"""A change that is not meant to alter a model or a figure leaves these as they are."""

import json
from pathlib import Path

import pytest

from tests.pinned.figures import OF_ONE_MACHINE, agrees, cases, measured

PINNED = json.loads((Path(__file__).parent / "figures.json").read_text())


@pytest.mark.parametrize(
    "case", [case for case in cases() if case.split()[1].split(":")[0] not in OF_ONE_MACHINE]
)
def test_the_model_and_its_figures_are_as_pinned(case):
    assert agrees(measured(case), PINNED[case])
