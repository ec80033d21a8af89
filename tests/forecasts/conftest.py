from functools import cache

import pytest

from scoring.tasks import get_task
from tests.support.markets import random_markets


@pytest.fixture(scope="session")
def markets():
    return random_markets()


@pytest.fixture(scope="session")
def case_of(markets):
    """A task in a window of the random markets, fitted on their train window."""

    @cache
    def fitted(name):
        return get_task(name).fit(markets["train"], get_task(name).settings())

    @cache
    def case(name, window="test"):
        return get_task(name).case(markets[window], get_task(name).settings(), fitted(name))

    return case
