"""`sigmabench calibrate`, small and seeded."""

import json

import pytest
from click.testing import CliRunner

from assets.calibration import calibration_key
from pipelines.cli.main import main
from pipelines.instance import open_instance
from pipelines.service.registry import resolved
from scoring.calibration import batches, measure
from scoring.calibration.batches import Series
from scoring.calibration.catalogue import CALIBRATED, KNOBS, STRATEGIES, Knob
from scoring.calibration.results import calibration_store, placebo_rates, stored_rows, summary
from scoring.calibration.strategy import Strategy
from scoring.tasks import get_task
from sigmabench.home import Home
from sigmabench.simulate.seasons import changed


def calibrate(home, *arguments):
    result = CliRunner().invoke(main, ["calibrate", "--home", str(home), *map(str, arguments)])
    return result.exit_code, json.loads(result.stdout) if "--json" in arguments else result.output


@pytest.fixture(autouse=True)
def one_process(monkeypatch, tmp_path):
    monkeypatch.setenv("SIGMABENCH_WORKERS", "1")
    monkeypatch.setenv("SIGMABENCH_HOME", str(tmp_path))


@pytest.fixture
def short(monkeypatch):
    """H1 with one unskilled strategy and one effect, two worlds to a fit."""
    monkeypatch.setitem(STRATEGIES, "H1", [STRATEGIES["H1"][0], STRATEGIES["H1"][-1]])
    monkeypatch.setitem(KNOBS, "H1", Knob("drift", (0.3,)))
    monkeypatch.setattr(batches, "WINDOWS_PER_FIT", 2)


def counting(played, stop_after=None):
    def spread(stage, function, jobs):
        for job in jobs:
            if len(played) == stop_after:
                raise KeyboardInterrupt
            played.append(job[1])
            yield function(*job)

    return spread


def test_all_nine_tasks_pass_skill_and_seldom_luck(tmp_path, monkeypatch):
    monkeypatch.setattr(measure, "FRESH_MULTIPLE", 1)
    monkeypatch.setattr(measure, "POWER_DIVISOR", 1)
    for task, knob in KNOBS.items():
        monkeypatch.setitem(
            KNOBS, task, Knob(knob.name, (0.4 if knob.name == "drift" else knob.effects[-1],))
        )
    assert stored_rows(tmp_path) == []

    code, rows = calibrate(tmp_path, "--worlds", 4, "--json", "--plots", tmp_path / "plots")

    assert code == 0
    assert rows == stored_rows(tmp_path)
    season = resolved(batches.season(), "the template")
    assert list(placebo_rates(tmp_path, season)) == ["E1", "E2", "E3", "M1", "M2", "M3", "H1", "H2", "H3"]
    by_task = {row["task"]: row for row in summary(rows)}
    unguarded, looser = (
        placebo_rates(tmp_path, changed(season, verdicts=change))
        for change in ({"guards": False}, {"level": 0.2})
    )
    assert (unguarded, looser) == ({task: row["published_rate"] for task, row in by_task.items()}, {})
    assert "E1" not in placebo_rates(tmp_path, changed(season, tasks=season.tasks | {"E1": {"minutes": 30}}))
    for task in CALIBRATED:
        assert {row["strategy"] for row in rows if row["task"] == task} == {s.name for s in STRATEGIES[task]}
    for row in rows:
        assert row["interval"][0] <= row["pass_rate"] <= min(row["interval"][1], row["published_rate"])
        assert row["pass_rate"] >= 0.5 or not row["skilled"], row
    lucky = [row for row in rows if row["world"] == "null"]
    guarded, published = (
        sum(row[rate] for row in lucky) / len(lucky) for rate in ("pass_rate", "published_rate")
    )
    assert guarded < 0.1 < published
    assert len(list((tmp_path / "plots").glob("calibration-*.png"))) == 2
    with open_instance(Home(tmp_path)) as instance:
        shown = instance.get_latest_materialization_event(calibration_key("H1")).asset_materialization
    assert shown.metadata["pass_rate"].value == placebo_rates(tmp_path, season)["H1"]


def test_a_stopped_run_goes_on_to_the_same_result(tmp_path, short):
    whole, first, rest = [], [], []
    expected = measure.calibrate(tmp_path / "whole", ["H1"], 3, counting(whole))
    with pytest.raises(KeyboardInterrupt):
        measure.calibrate(tmp_path, ["H1"], 3, counting(first, stop_after=1))
    assert stored_rows(tmp_path) == []
    assert measure.calibrate(tmp_path, ["H1"], 3, counting(rest)) == expected
    assert first + rest == whole

    calibration_store(tmp_path).get(whole[1].key("H1")).path("verdicts").write_bytes(b"cut short")
    assert measure.calibrate(tmp_path, ["H1"], 3, counting(mended := [])) == expected
    assert mended == [whole[1]]

    measure.calibrate(tmp_path, ["H1"], 2)
    assert stored_rows(tmp_path) == expected, "a smaller run must not replace a larger one"


def test_other_rules_or_strategies_make_stored_verdicts_stale(tmp_path, short, monkeypatch):
    (batch,), store, names = Series("null").batches(1), calibration_store(tmp_path), ["coin_flips"]
    batches.play_batch(tmp_path, batch, {"H1": names})
    assert batch.find(store, "H1", names) is not None
    assert batch.find(store, "H1", [*names, "dust"]) is None
    monkeypatch.setattr(batches, "settings_of", lambda task: get_task(task).settings(guard_looks=1))
    assert batch.find(store, "H1", names) is None


def test_a_strategy_that_passes_too_often_is_measured_afresh_and_fails_the_command(tmp_path, monkeypatch):
    seen = []

    def peek(case, market, rng):
        seen.append(market.calls["close_ts"].sum())
        return case, case.baselines["oracle"]

    monkeypatch.setitem(STRATEGIES, "E3", [Strategy("peeks", "", peek), STRATEGIES["E3"][-1]])
    monkeypatch.setitem(KNOBS, "E3", Knob("quote_imbalance", (0.4,)))
    code, output = calibrate(tmp_path, "--task", "e3", "--worlds", 1)
    assert code == 1
    assert "E3: FAILED, as peeks passes more than 14%" in output
    row = stored_rows(tmp_path)[0]
    assert (row["first_pass_rate"], row["pass_rate"], row["worlds"]) == (1, 1, 5)
    assert len(set(seen)) == len(seen) == 6
    with open_instance(Home(tmp_path)) as instance:
        (run,) = instance.get_runs()
        events = [log.dagster_event for log in instance.all_logs(run.run_id) if log.dagster_event]
    checks = [e.event_specific_data for e in events if e.event_type_value == "ASSET_CHECK_EVALUATION"]
    assert {c.check_name: c.passed for c in checks} == {"luck_within_limit": False, "skill_is_found": True}

    assert calibrate(tmp_path, "--task", "E3", "--worlds", 1, "--again")[0] == 1
    assert seen[6:] == seen[:6]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--task", "S1"], "side track"), (["--task", "Z9"], "no task"), (["--worlds", 0], "range")],
)
def test_bad_arguments_are_refused(tmp_path, arguments, cause):
    code, output = calibrate(tmp_path, *arguments)
    assert code == 2
    assert cause in output


@pytest.mark.acceptance
@pytest.mark.timeout(3600)
def test_the_full_calibration(tmp_path, monkeypatch):
    monkeypatch.delenv("SIGMABENCH_WORKERS")
    code, rows = calibrate(tmp_path, "--json")
    assert code == 0
    for row in rows:
        if not row["skilled"]:
            worlds, limit = (400, 0.13) if row["first_pass_rate"] is None else (2000, 0.14)
            assert row["worlds"] == worlds
            assert row["pass_rate"] <= limit, row
    assert [found["task"] for found in summary(rows) if found["smallest_effect"]] == list(CALIBRATED)
