import pytest

from tests.required import lacking
from tests.workbench import browsing


@pytest.fixture(scope="package")
def chromium():
    if browsing.CHROMIUM is None:
        lacking("Chromium is not installed")
    with browsing.browser() as launched:
        yield launched


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    with browsing.server(tmp_path_factory.mktemp("kept")) as found:
        yield found


@pytest.fixture
def screen(chromium):
    yield (opened := browsing.Screen(chromium))
    opened.page.close()
    assert opened.errors == []
