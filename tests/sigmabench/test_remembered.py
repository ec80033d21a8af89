from dataclasses import dataclass, replace

from sigmabench.remembered import remembered


@dataclass(frozen=True)
class Prices:
    values: list


@remembered
def first(prices, count):
    return prices.values[:count]


def test_a_result_is_kept_for_its_own_arguments_and_no_copy_inherits_it():
    prices = Prices([1, 2, 3])
    assert first(prices, 2) is first(prices, 2)
    assert (first(prices, 2), first(prices, 1)) == ([1, 2], [1])
    assert first(replace(prices, values=[7, 8, 9]), 2) == [7, 8]
