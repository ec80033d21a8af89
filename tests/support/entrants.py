"""Calibration's entrants, one by one."""


def each_choice(lineup):
    """A label and an entrant for every strategy, and for every value of each of its choices."""
    second = lineup.second_null.strategies if lineup.second_null else []
    for name, strategy in {strategy.name: strategy for strategy in (*lineup.strategies, *second)}.items():
        yield name, strategy.member()
        for choice, values in strategy.choices.items():
            for value in values[1:]:
                yield f"{name}, {choice}={value}", strategy.member(**{choice: value})
