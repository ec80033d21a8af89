"""What blocks a freeze, and that every command says the same."""

import json
from pathlib import Path

import dagster as dg
import pytest

from assets.engine.graph import Graph
from assets.markets.fx.quality import inspect, why_unsound
from assets.orchestration.metadata import quality_results, quality_specs
from pipelines.service.seasons.readiness import readiness
from sigmabench.records.hashing import hash_value
from sigmabench.records.state import SeasonRecord
from tests.support.seasons import edit_season

ANSWER = ("verdict", "may_freeze", "blocks", "warnings", "awaited")


def vendor(bench):
    return bench.season_file.parent / "vendor"


def edit_rows(path, change):
    path.write_text("".join(map(change, path.read_text().splitlines(keepends=True))))


def test_simulated_data_raises_no_warning_and_its_short_test_says_who_cannot_pass(frozen, tmp_path):
    status, report = frozen("season", "status", "tiny"), frozen("season", "report", "tiny")
    assert status["quality"] == report["checks"] == []
    assert [status[name] for name in ANSWER] == [report[name] for name in ANSWER]
    (sentence,) = status["warnings"]
    assert status["unpassable"] == {"H1": sentence} and "blocks of 14 days" in sentence

    assert frozen("run", "start", "tiny", "H1", "--entrant", "ada")["unpassable"] == sentence
    assert "unpassable" not in frozen("run", "start", "tiny", "E1", "--entrant", "ada")
    assert sentence in frozen.stored_season.store.get("public_pack")["index"]["tasks"]["H1"]["description"]
    frozen("site", "tiny", "-o", site := tmp_path / "site")
    assert all(
        sentence in (site / page).read_text() for page in ("index.html", "report.html", "tasks/H1.html")
    )

    assert "holds the site" in frozen("season", "report", "tiny", "-o", site, code=2)["error"]
    assert (site / "tasks" / "H1.html").exists()


def test_a_real_season_with_bad_series_is_refused_until_each_cause_is_met(simulated):
    edit_season(simulated.season_file, lambda values: values.pop("simulation"))
    edit_season(simulated.season_file, lambda values: values["tasks"].update(H3={}))
    for path in (vendor(simulated) / "daily").iterdir():
        edit_rows(path, lambda row: "" if "MXN" in row else row)
    (vendor(simulated) / "minute-bars" / "manifest.json").write_text(
        json.dumps(
            {
                "job_id": "a",
                "files": [{"filename": "glbx-mdp3-20260901.ohlcv-1m.dbn.zst", "hash": f"sha256:{64 * '0'}"}],
            }
        )
    )
    refusal = simulated("season", "freeze", simulated.season_file, code=2)["error"]
    for cause in ("MXN forward: has no values at all", "glbx-mdp3-20260901", "Nobody can pass H1"):
        assert cause in refusal
    report, built = (
        simulated("season", "report", "tiny", code=1),
        simulated("season", "build", "tiny", code=1),
    )
    assert not report["sound"] and [built[name] for name in ANSWER] == [report[name] for name in ANSWER]
    assert "MXN spot: has no values at all" in Path(report["page"]).read_text()

    graph, key = Graph(simulated.stored_season), dg.AssetKey("any")
    results = {r.check_name: r for r in quality_results(graph, key, graph.steps["train_daily"])}
    assert list(results) == [spec.name for spec in quality_specs(key, graph.steps["train_daily"])]
    assert [name for name, result in results.items() if not result.passed] == ["daily_coverage"]

    simulated("season", "accept", "tiny", "train", "--reason", "the peso is left out on purpose")
    (left,) = simulated("season", "build", "tiny")["blocks"]
    assert left.startswith("Nobody can pass H1")
    edit_season(simulated.season_file, lambda values: values["tasks"].pop("H1"))
    assert simulated("season", "freeze", simulated.season_file)["state"] == "frozen"

    # Damage to the store is no finding about the vendor's data, whether or not that was judged before.
    found = simulated("season", "status", "tiny")["quality"]
    stored = simulated.stored_season.store.get("train_daily").path("values")
    size = stored.stat().st_size
    stored.unlink()
    stored.write_bytes(bytes(size))
    assert simulated("season", "status", "tiny")["quality"] == found != []
    for kept in simulated.stored_season.folder.glob("survey/findings-*"):
        kept.unlink()
    assert simulated("season", "status", "tiny")["quality"] == []


@pytest.fixture
def absurd_forward(frozen):
    """After the freeze, the yen of a day in the forward window is a tenth of what it was."""
    row = "USDJPY Curncy,2027-06-15,PX_LAST,"
    edit_rows(vendor(frozen) / "daily" / "spot.csv", lambda old: f"{row}16.4321\n" if row in old else old)
    return frozen


def test_a_fault_in_hidden_daily_values_shows_nothing_of_them(absurd_forward, tmp_path):
    bench = absurd_forward
    built, report = bench("season", "build", "tiny", code=1), bench("season", "report", "tiny", code=1)
    sealed = {
        "window": "forward",
        "check": "daily_moves",
        "severity": "error",
        "findings": None,
        "first": "sealed",
    }
    assert built["quality"] == [sealed] and built["may_freeze"]
    graph = Graph(bench.stored_season)
    results = list(quality_results(graph, dg.AssetKey("any"), graph.steps["forward_daily"]))
    assert [result.passed for result in results].count(False) == 1 and not any(r.metadata for r in results)
    page = Path(report["page"]).read_text()
    assert "the forward data fails" in page and "daily_moves" not in page
    for text in (json.dumps(built), json.dumps(report["findings"] + report["warnings"]), page):
        assert "2027-06-1" not in text and "factor of" not in text

    variant = graph.variants[0]
    assert why_unsound(graph, variant, "forward", "daily") and not why_unsound(
        graph, variant, "test", "daily"
    )
    bench("season", "accept", "tiny", "forward", "--reason", "as the vendor has it")
    graph.forget()
    assert why_unsound(graph, variant, "forward", "daily") is None


def test_a_check_that_is_newer_than_the_freeze_only_warns(absurd_forward, monkeypatch):
    monkeypatch.setattr(SeasonRecord, "checks_version", 1)
    built = absurd_forward("season", "build", "tiny")
    assert [(row["check"], row["severity"]) for row in built["quality"]] == [("daily_moves", "warning")]
    graph = Graph(absurd_forward.stored_season)
    assert why_unsound(graph, graph.variants[0], "forward", "daily") is None


@pytest.mark.acceptance
def test_windows_that_have_not_arrived_are_no_failure(simulated):
    spans, files = (
        simulated("season", "status", simulated.season_file),
        (vendor(simulated) / "ticks").iterdir(),
    )
    assert spans["verdict"].startswith(
        "Season tiny cannot be frozen. What blocks it: it has to be built first"
    )
    train = simulated.stored_season.season.windows.train
    late = {path: path.read_bytes() for path in files if path.name.split("-")[2][:8] > f"{train.last:%Y%m%d}"}
    for path in late:
        path.unlink()
    report = simulated("season", "report", "tiny")
    assert report["awaited"] == [
        f"the ticks of {window} have not arrived" for window in ("validation", "test")
    ]
    assert report["may_freeze"] and report["checks"] == []
    assert [grid["window"] for grid in report["quality"]] == ["train"]

    first, _, third, *_ = sorted(late)
    first.write_bytes(late[first])
    built = simulated("season", "build", "tiny", code=1)
    assert built["may_freeze"] and "has arrived in part" in built["warnings"][0]

    for path in late.keys() - {third}:
        path.write_bytes(late[path])
    simulated("season", "build", "tiny", code=1)
    graph = Graph(simulated.stored_season)
    assert "the validation data fails its quality checks" in readiness(graph).messages("blocks")[0]
    # What a season accepted under the first release must still match.
    found = inspect(graph, graph.variants[0], "validation", "tape")
    places = [[f.check, f.session.isoformat(), f.contract] for f in found.errors]
    assert found.error_hash == hash_value(["validation", places])
