"""The examples and starters, through the sandbox on simulated data."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from scoring.tasks import get_task
from sigmabench import stats
from sigmabench.simulate import PLANTED, simulated_markets
from tests.support.replay import replay_task
from tests.trading.worlds import TASKS, awkward, case_of, settings_of

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@cache
def planted(seed, size, drift=PLANTED.drift):
    return simulated_markets(replace(PLANTED, drift=drift), seed=seed, size=size)


def example_and_naive(name, markets, settings):
    task = get_task(name)
    case = task.case(markets["test"], settings, task.fit(markets["train"], settings))
    answers = replay_task(task, case, markets["test"], EXAMPLES / name)
    return task.judge(case, answers), task.judge(case, task.lines(case)["naive"])


@pytest.mark.parametrize("name", TASKS)
def test_the_starter_trades_through_an_awkward_market(name):
    task, case = get_task(name), case_of(name)
    answers = replay_task(task, case, awkward()["test"], EXAMPLES / "starters" / name)
    assert len(task.judge(case, answers).tables["fills"])


@pytest.mark.parametrize("name", TASKS)
def test_the_example_beats_the_naive_line_in_a_tiny_planted_world(name):
    # Seven sessions show only a drift that is several times the usual one.
    example, naive = example_and_naive(name, planted(1, "tiny", 0.8), settings_of(name))
    assert example.metric > naive.metric


@pytest.mark.acceptance
@pytest.mark.parametrize("name", TASKS)
def test_the_example_passes_four_of_five_untuned_seeds_and_the_naive_answer_none(name):
    judged = [
        example_and_naive(name, planted(seed, "demo"), get_task(name).settings()) for seed in range(201, 206)
    ]
    failed = [[clause.name for clause in example.clauses if not clause.passed] for example, _ in judged]
    print(name, [round(example.metric, 3) for example, _ in judged], failed)
    assert not any(stats.all_pass(naive.clauses) for _, naive in judged)
    assert failed.count([]) >= 4, failed
