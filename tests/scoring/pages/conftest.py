import pytest

from sigmabench.records.events import RunDisqualified
from tests.support.browser import browser_page
from tests.support.crowds import add_finals

SKILLS = [
    ("=1+1", 0.5),
    ("copy", 0.5),
    ("crashed", None),
    ("middling", 0.1),
    ("cheat", 0.5),
    ('" onx="Ünï', 0.0),
    ("disaster", -3),
]


@pytest.fixture(scope="package")
def crowded(_released, tmp_path_factory):
    """The released season with more E1 finals, and its site in `site`."""
    bench = _released.copy(tmp_path_factory.mktemp("crowded"))
    add_finals(bench.stored_season, SKILLS)
    add_finals(bench.stored_season, [("copy", 0.5), ("example", 0.3)], track="one-shot")
    bench.stored_season.append(RunDisqualified(reason="<img src=x onerror=alert(1)>"), "tiny-E1-6")
    bench.site = bench.folder / "site"
    bench("site", "tiny", "--output", bench.site)
    return bench


# While a browser is open, its thread can start no other and run no event loop.
@pytest.fixture(scope="module")
def _browser():
    with browser_page() as page:
        yield page


@pytest.fixture
def page(_browser):
    _browser.set_viewport_size({"width": 1400, "height": 900})
    yield _browser
    assert (_browser.dialogs, _browser.errors, _browser.outside) == ([], [], [])
