import csv
import html
import re
import shutil

import numpy as np
import polars as pl
import pytest

from pipelines.cli.printing import show_leaderboard, show_scorecard
from scoring.leaderboard import leaderboard
from scoring.luck import with_luck
from scoring.pages import plots, words
from scoring.pages.boards import reach
from scoring.pages.ties import find_ties
from sigmabench.markets.fx.calendar import Calendar
from sigmabench.registry import get_task
from tests.support.calibration import keep_measurement
from tests.support.crowds import seal_again
from tests.support.pages import pages_of
from tests.support.seasons import edit_season


def text_of(path):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", path.read_text())).split())


def contents(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_scorecard_shows_the_stored_figures_and_no_fill_price(crowded):
    card, page = crowded("scorecard", "tiny-H1-1"), crowded.site / "runs/tiny-H1-1.html"
    text = text_of(page)
    for clause in card["clauses"]:
        assert clause["name"] in get_task("H1").presentation.clauses
    assert f"After costs it made {words.threshold(card['details']['net'], 3)} USD" in text
    assert all(f"{row['contract']} {row['rows']}" in text for row in card["contracts"])
    assert f"Realised {words.signed(card['effect'])}" in text
    assert re.findall(r'src="../plots/(\w+)-', page.read_text()) == ["cumulative", "rivals"]

    prices = crowded.stored_season.store.get("H1_test_scorecard/tiny-H1-1/final")["fills"]["price"]
    telling = {str(price) for price in prices if len(str(price)) >= 7}
    assert telling
    assert not telling & set(re.findall(r"[\d.]+", "".join(map(text_of, crowded.site.rglob("*.*")))))


def test_the_confidence_set_holds_the_equally_good(crowded):
    with (crowded.site / "leaderboard.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["task"] == "E1" and row["mcs_p_value"]]
    rows = [row for row in rows if row["track"] == "iterative"]
    inside = {row["entrant"] for row in rows if float(row["mcs_p_value"]) > 0.1}
    assert len(rows) == 6
    assert {"'=1+1", "copy"} <= inside and not {"middling", '" onx="Ünï'} & inside


def test_ties_sum_hours_by_session_and_compare_days_at_equal_volatility(crowded):
    sessions, rng = Calendar(crowded.stored_season.season).sessions("train"), np.random.default_rng(1)

    def p_values(period, **series):
        tables = {name: pl.DataFrame({"ts": ts, "gain": gain}) for name, (ts, gain) in series.items()}
        return find_ties(tables, period, sessions, 0.1, rng, at_equal_volatility=period == "day").p_values

    opens, closes = [s.open for s in sessions], [s.close for s in sessions]
    gain = rng.normal(size=len(sessions))
    found = p_values("hour", early=(opens, gain), late=(closes, gain), worse=(opens, gain - 5 + gain[::-1]))
    assert found["early"] == found["late"] == 1 and found["worse"] < 0.1

    days, returns = np.arange(500), rng.normal(1, 1, 500)
    found = p_values("day", steady=(days, returns), levered=(days, 4 * (returns + rng.normal(0, 2, 500))))
    assert found["steady"] == 1 and found["levered"] < 0.1


def test_equally_good_entrants_stay_in_the_set_on_few_periods():
    rng = np.random.default_rng(2)

    def all_kept():
        tables = {str(i): pl.DataFrame({"ts": range(7), "gain": rng.normal(size=7)}) for i in range(10)}
        return min(find_ties(tables, "problem", [], 0.1, rng).p_values.values()) > 0.1

    assert sum(all_kept() for _ in range(40)) >= 32


def test_before_release_no_page_depends_on_any_result(released):
    seal_again(released)
    released("site", "tiny", "-o", released.folder / "with")
    for folder in released.stored_season.store.root.iterdir():
        if folder.name.endswith(("_scorecard", "_answers", "_baselines", "test_bars", "validation_bars")):
            shutil.rmtree(folder)
    assert released("site", "tiny", "-o", released.folder / "without")["sealed_runs"] == 2
    assert contents(released.folder / "with") == contents(released.folder / "without")

    # The ledger holds each trial's feedback too.
    feedback = released.stored_season.run("tiny-E1-1").trials[0].result
    board = text_of(released.folder / "with/tasks/E1.html")
    assert "<script> iterative 1 1" in board
    assert words.number(feedback.metric) not in board and str(feedback.metric) not in board
    assert not (released.folder / "with/runs").exists()


def test_pending_tasks_side_tracks_and_a_twins_report(simulated):
    def change(values):
        values["tasks"] = {"E1": {}, "H3": {}, "S4": {}}
        values["twin"] = {"share": 0.5, "data": values["data"]}

    edit_season(simulated.season_file, change)
    simulated("site", simulated.season_file, "-o", site := simulated.folder / "site")
    main, side = text_of(site / "index.html").split("Side tasks")
    assert "pending until the forward window" in main and "sealed until the test window" in main
    assert "Regimes" in side and "Regimes" not in main
    assert "would tell them apart" in text_of(site / "report.html")
    assert "planted" not in main + side


def test_twins_and_provisional_results_are_marked(crowded):
    card = crowded("scorecard", "tiny-H1-1")
    cards = [card | {"provisional": True}, card | {"run": "tiny-H1-2", "twin": True, "entrant": "twinned"}]
    pages = pages_of(crowded, cards)
    assert "Provisional:" in pages.texts["runs/tiny-H1-1.html"]
    assert "null twin" in pages.texts["runs/tiny-H1-2.html"]
    assert "null twin" not in pages.texts["runs/tiny-H1-1.html"]
    assert all(mark in pages.texts["tasks/H1.html"] for mark in ("provisional", "null twin", "not counted"))


def test_amended_results_are_marked_and_a_scorecard_of_the_first_rules_still_shows(crowded, capsys):
    card = crowded("scorecard", "tiny-H1-1")
    amendment = {"number": 2, "reason": "<b>a corrected file", "time": "2027-01-04T10:00:00+00:00"}
    old = {name: value for name, value in card.items() if name != "tested"}
    cards = [card | {"amendments": [amendment]}, old | {"run": "tiny-H1-2", "entrant": "old", "rules": 1}]
    pages = pages_of(crowded, cards)
    for page in ("index.html", "tasks/H1.html", "runs/tiny-H1-1.html"):
        assert "amendment 2 of 2027-01-04: &lt;b&gt;a corrected file" in pages.texts[page]
    assert "amend" not in pages.texts["runs/tiny-H1-2.html"]
    rows = csv.DictReader(pages.texts["leaderboard.csv"].splitlines())
    assert [row["amended_by"] for row in rows] == ["2", ""]

    show_leaderboard([with_luck(row, None) for row in leaderboard(cards)])
    show_scorecard(cards[0])
    assert capsys.readouterr().out.count("amendment 2 of 2027-01-04: <b>a corrected file") == 2


def test_what_a_window_can_detect_agrees_with_simulated_returns():
    found, rng = reach(range(29), 0.1, 260), np.random.default_rng(0)
    noise = rng.standard_normal((40_000, 29))
    for sharpe, chance in ((found.smallest_found, 0.8), (2, found.good_passes)):
        z = (noise + sharpe / 260**0.5).sum(axis=1) / 29**0.5
        assert (z > 1.2816).mean() == pytest.approx(chance, abs=0.01)


def test_calibration_gives_the_luck_rate_and_the_folder_is_kept_tidy(released):
    site = released.folder / "site"
    site.mkdir()
    (site / "CNAME").write_text("mine")
    released("site", "tiny", "-o", site)
    assert "has been calibrated yet" in text_of(site / "calibration.html")

    keep_measurement(released.home, released.stored_season.season, "E1", 0.0725)
    forecast, trader = released("leaderboard", "tiny")
    assert (forecast["luck_rate"], forecast["luck_interval"]) == (0.0725, pytest.approx([0.0525, 0.1025]))
    assert trader["luck_rate"] is trader["placebo_rate"] is None
    assert "Luck alone would give 0.072 (0.052 to 0.10)" in released.invoke("leaderboard", "tiny").stdout
    assert "far stronger" in text_of(site / "index.html")
    seal_again(released)
    released("site", "tiny", "-o", site)
    assert "net Sharpe ratio 7.4 net Sharpe ratio 2.2 40.0 %" in text_of(site / "index.html")
    assert "far stronger" not in text_of(site / "index.html")
    assert "passes 7.2 % (5.2 to 10.2 %)" in text_of(site / "tasks/E1.html")
    assert "E1 Coin 7.2 %" in text_of(site / "calibration.html")
    assert "E1 net Sharpe ratio 7.4 2.2 40.0 %" in text_of(site / "calibration.html")
    assert not [*site.glob("runs/*"), *site.glob("plots/cumulative*")]
    assert (site / "CNAME").read_text() == "mine"

    (released.folder / "index.html").write_text("mine")
    assert "index.html exists" in released("site", "tiny", "-o", released.folder, code=2)["error"]
    assert (released.folder / "index.html").read_text() == "mine"


def test_a_plot_owes_nothing_to_the_one_before_it():
    def drawn(*gains):
        asked = plots.Plots("simulated data")
        return asked.wanted[
            asked(plots.cumulative, gains=gains, names=["a"] * len(gains), period="day", unit="%")
        ]()

    first = drawn(1.0, 2.0)
    assert drawn(-1e6, 5.0, 7.0) != first == drawn(1.0, 2.0)
    assert "simulated data" in first


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "–"), (0.0, "0"), (0.09996, "0.100"), (-1234.5678, "−1,235"), (4e-7, "4.00e−07"), (116, "116")],
)
def test_numbers(value, text):
    assert words.number(value) == text


def test_a_plot_drawn_again_keeps_nothing_of_the_last_one():
    draw = plots.Plots("simulated")
    render = draw.wanted[draw(plots.costs, names=["EUR"], spread=[0.5], fees=[0.3])]
    assert render() == render()
