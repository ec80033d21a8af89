"""What a reader who knows nothing of σ-Bench finds on its pages, in a browser."""

import csv
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from pipelines.service.runs.dry_run import replay_on_train
from pipelines.service.runs.try_output import write_output
from scoring.pages.folder import Owner, publish
from scoring.pages.layout import environment
from scoring.pages.results import FileLinks
from scoring.pages.scorecard import ScorecardPage
from sigmabench.registry import get_task
from sigmabench.season.model import Simulation
from sigmabench.tasks import Gains, Plot, Presentation
from sigmabench.views.runs import Claim
from sigmabench.views.scorecards import Scorecard
from tests.support.pages import pages_of

CRASHED, CHEAT = "tiny-E1-4", "tiny-E1-6"


def visit(page, site, path):
    page.goto((site / path).as_uri())
    return " ".join(page.locator("body").inner_text().split())


def row_of(page, table, entrant):
    return page.locator(f"table.{table}").first.locator(f'tr[data-entrant="{entrant}"]').first


@pytest.fixture
def site_of(crowded, tmp_path):
    def write(cards, **changes):
        publish(tmp_path, pages_of(crowded, cards, **changes).files, Owner("site", "tiny"))
        return tmp_path

    return write


def test_the_first_page_says_what_this_is_and_explains_its_words(page, crowded):
    text = visit(page, crowded.site, "index.html")
    expect(page.locator(".lead").first).to_contain_text("a benchmark for AI research agents")
    expect(page.locator(".overview")).to_contain_text(
        "How volatile will the next hour be? A pass beats the standard"
    )
    for explanation in (
        "Train Public.",
        "Validation Hidden.",
        "Track is a set of rules",
        "This is a rehearsal:",
    ):
        assert explanation in text
    assert "–" not in text


def test_the_first_page_says_of_each_leader_whether_it_could_be_luck(page, crowded):
    text = visit(page, crowded.site, "index.html")
    assert "currency (FX) futures" in text and "No AI agent ran" in text
    many, few, failed = page.locator(".chance").all_inner_texts()
    assert "attempts and no skill" in many and failed.startswith("It did not pass")
    # 1 - 0.9³ is 27.1 %.
    assert few.startswith("With 3 attempts and no skill, up to about 27 % of seasons would have a pass")
    (leader, _) = crowded("leaderboard", "tiny", "--task", "E1", "--track", "one-shot")
    shown = re.search(r"p-value of the gain over the polished line is ([\d.]+),", few)[1]
    assert float(shown) == pytest.approx(leader["tested"]["value"], rel=0.01)
    assert "in net profit per bet (USD)" in text


def test_a_lone_pass_is_given_the_rules_level_unless_the_guards_are_off(page, crowded, site_of):
    season, card = crowded.stored_season.season, crowded("scorecard", "tiny-E1-2")
    assert "1 attempt and no skill, up to about 10 %" in visit(page, site_of([card]), "index.html")
    unguarded = season.model_copy(update={"verdicts": season.verdicts.model_copy(update={"guards": False})})
    assert "luck often passes" in visit(page, site_of([card], season=unguarded), "index.html")


def test_a_task_that_nobody_can_pass_says_so_on_its_scorecards(page, crowded):
    for path in ("tasks/H1.html", "runs/tiny-H1-1.html"):
        text = visit(page, crowded.site, path)
        assert "Nobody can pass" in text and "the examples can pass" not in text


def test_every_dash_on_a_board_says_why(page, crowded):
    for task in ("E1", "H1"):
        visit(page, crowded.site, f"tasks/{task}.html")
        dashes = page.locator("td", has_text=re.compile(r"^\s*–\s*$"))
        titles = dashes.evaluate_all("cells => cells.map((cell) => cell.title)")
        assert titles and all(titles)
        expect(page.locator(".legend dt", has_text="–")).to_be_visible()


def test_clauses_are_sentences_and_the_terminal_prints_the_same_after_the_verdict(page, crowded):
    for run in ("tiny-H1-1", "tiny-E1-1"):
        visit(page, crowded.site, f"runs/{run}.html")
        card, printed = crowded("scorecard", run), crowded.invoke("scorecard", run).stdout
        sentences = page.locator(".clauses .sentence").all_inner_texts()
        assert len(sentences) == len(card["clauses"]) and all(each in printed for each in sentences)
        assert printed.startswith("PASS: " if card["passed"] else "NO PASS: ") and "_" not in printed
    broadly, contracts = card["clauses"][1], len(card["contracts"])
    assert (
        f"on {broadly['observed']} of {contracts} contracts; {broadly['threshold']} are needed"
        in sentences[1]
    )


def test_a_failed_run_says_why_and_its_claim_counts_in_every_column(page, crowded):
    why = "the strategy raised an exception (ValueError in main.py, line 3)"
    assert why in visit(page, crowded.site, f"runs/{CRASHED}.html")
    assert (
        why in crowded.invoke("scorecard", CRASHED).stdout
        and crowded("run", "show", CRASHED)["reason"] == why
    )
    assert "Each column is a mean over all the entrant's finals" in visit(page, crowded.site, "tasks/E1.html")
    expect(row_of(page, "leaderboard", "crashed")).to_contain_text(why)
    expect(row_of(page, "claims", "crashed").locator("td.n")).to_have_text(["0 %", "0.0500", "–", "100 %"])


def test_a_disqualified_run_is_neither_a_pass_nor_cancelled(page, crowded):
    assert crowded("scorecard", CHEAT)["passed"]
    assert "cancelled" not in visit(page, crowded.site, f"runs/{CHEAT}.html")
    expect(page.locator("h1 .tag")).to_have_text(["disqualified"])
    expect(page.locator(".pass")).to_have_count(0)
    visit(page, crowded.site, "tasks/E1.html")
    for table in ("leaderboard", "runs"):
        expect(row_of(page, table, "cheat").locator(".tag")).to_have_text(["disqualified"])
    page.get_by_label("Passes only").check()
    expect(row_of(page, "runs", "cheat")).to_be_hidden()
    with (crowded.site / "leaderboard.csv").open(encoding="utf-8-sig") as file:
        assert {row["run"]: row["state"] for row in csv.DictReader(file)}[CHEAT] == "disqualified"


def test_a_boards_sentence_on_luck_counts_its_own_track(page, crowded):
    visit(page, crowded.site, "tasks/E1.html")
    runs = crowded("run", "list", "tiny")
    for sentence, track in zip(
        page.locator(".luck").all_inner_texts(), ("iterative", "one-shot"), strict=True
    ):
        count = sum((run["task"], run["track"]) == ("E1", track) for run in runs)
        assert f" of {count} attempts passed" in sentence
    expect(row_of(page, "leaderboard", "copy").locator("td").last).to_have_text("2 of 2")


def test_pages_say_when_the_guards_are_off_and_what_real_bars_are(page, crowded, site_of):
    season = crowded.stored_season.season
    changes = {"verdicts": season.verdicts.model_copy(update={"guards": False})}
    changed = season.model_copy(update=changes | {"simulation": Simulation(world="bars")})
    site = site_of([crowded("scorecard", "tiny-E1-1")], season=changed)
    for path in ("index.html", "tasks/E1.html", "runs/tiny-E1-1.html"):
        assert "guards are off" not in visit(page, crowded.site, path)
        text = visit(page, site, path)
        assert "The guards are off" in text and "follow real minute bars" in text
        expect(page.locator("header .data")).to_have_text("real minute bars, simulated ticks")


def test_validation_without_evidence_is_no_failure_to_replicate(page, crowded, site_of):
    card = crowded("scorecard", "tiny-E1-1") | {"passed": True}

    def answer(reason):
        clauses = [card["clauses"][0] | {"passed": False, "reason": reason}]
        validation = card["validation"] | {"passed": False, "clauses": clauses}
        visit(page, site_of([card | {"validation": validation}]), "runs/tiny-E1-1.html")
        return page.locator(".tile", has_text="Replicates").locator("b").inner_text()

    assert (answer("missing_evidence"), answer("not_below_threshold")) == ("not known", "no")


def sideways(page):
    """The first words of each panel that must be scrolled to be read."""
    return page.locator(".panel").evaluate_all(
        "all => all.filter((p) => p.scrollWidth > p.clientWidth).map((p) => p.innerText.slice(0, 60))"
    )


def test_r1s_further_figures_are_few_and_in_words(page, pack_of, tmp_path):
    tried = replay_on_train(pack_of("R1"), "R1", get_task("R1").starter, 10)
    write_output(tried, tmp_path)
    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, tmp_path, "scorecard.html")
    figures = dict(row.split("\t") for row in page.locator(".facts tr").all_inner_texts())
    shown = float(figures["Turnover, the share of its picks that is new each day"].removesuffix("%"))
    assert shown == pytest.approx(100 * tried.report["details"]["turnover"], abs=0.05)
    assert figures["Not eligible, because of"] == "too few sessions"
    assert len(figures) < 15 and not sideways(page)


def test_on_a_phone_names_stay_whole_and_verdicts_on_the_screen(page, crowded):
    page.set_viewport_size({"width": 390, "height": 844})
    for path in crowded.site.rglob("*.html"):
        page.goto(path.as_uri())
        found = page.evaluate(
            """() => ({
                width: document.documentElement.scrollWidth,
                lines: [...document.querySelectorAll(".name bdi")]
                    .filter((name) => name.innerText == "example")
                    .map((name) => name.getClientRects().length),
                edges: [...document.querySelectorAll(":is(h1,.overview,.leaderboard,.runs,.clauses) .tag")]
                    .map((tag) => tag.getBoundingClientRect().right),
            })"""
        )
        assert found["width"] == 390 and max(found["edges"], default=0) <= 390, path
        assert set(found["lines"]) <= {1} and (found["lines"] or path.name != "E1.html"), path
        assert not sideways(page), path


def test_after_back_the_filter_and_the_rows_agree(page, crowded):
    visit(page, crowded.site, "tasks/E1.html")
    page.get_by_label("Passes only").check()
    row_of(page, "leaderboard", "copy").get_by_role("link").click()
    page.wait_for_url("**/runs/*")
    page.go_back()
    expect(page.get_by_label("Passes only")).to_be_checked()
    expect(row_of(page, "leaderboard", "crashed")).to_be_hidden()


def test_an_interval_that_runs_off_the_scale_has_a_mark(page, crowded):
    visit(page, crowded.site, "tasks/E1.html")
    expect(row_of(page, "leaderboard", "disaster").locator(".cut")).to_be_visible()
    expect(row_of(page, "leaderboard", "copy").locator(".cut")).to_have_count(0)


def test_the_terminal_calls_things_what_the_pages_do(crowded):
    board = crowded.invoke("leaderboard", "tiny", "--task", "E1").stdout
    assert "Beats the textbook" in board and "Coverage is the share" in board
    run = crowded.invoke("run", "show", "tiny-E1-1").stdout
    assert "trials left: 19" in run and "retrospective (declared after" in run
    assert "queries" not in run and "–" not in run
    assert "which 7 sessions can overstate" in crowded.invoke("scorecard", "tiny-E1-1").stdout


def test_sql_prints_a_line_for_each_scorecard(crowded):
    query = "SELECT * FROM scorecards"
    assert len(crowded.invoke("sql", "tiny", query).stdout.splitlines()) == 1 + len(
        crowded("sql", "tiny", query)
    )
    assert '"clauses"' in crowded.invoke("sql", "tiny", "SELECT card FROM scorecards").stdout


def bars(axes, heights):
    axes.bar(range(len(heights)), heights)


def test_a_task_brings_its_own_plots_and_unit(page, crowded, site_of):
    def plots(card, tables):
        yield Plot("blocks", "By block", "A note.", bars, {"heights": card["details"]["blocks"]}, ["blocks"])

    task = replace(get_task("H1"), presentation=Presentation(plots=plots, gains=Gains("harvest", "bushels")))
    site = site_of([crowded("scorecard", "tiny-H1-1")], task=task)
    text = visit(page, site, "runs/tiny-H1-1.html")
    assert page.locator("img").evaluate_all("all => all.map((image) => image.naturalWidth > 0)") == [
        True,
        True,
    ]
    assert "By block" in text and "Blocks" not in text and "Random: beaten" in text
    assert "bushels" in next(site.glob("plots/cumulative-*")).read_text()
    assert re.search(r"Bets It is \d+; at least \d+ is needed", text)


def test_a_run_without_a_final_and_a_sealed_one_say_so(page, crowded, site_of):
    whole = crowded("scorecard", "tiny-E1-1")
    nothing = dict.fromkeys(("metric", "score", "effect", "passed", "validation", "replication"))
    card = {name: whole[name] for name in Scorecard.__required_keys__} | nothing
    ended = card | {"state": "failed", "reason": "the season closed", "bundle": None, "claim": None}
    assert "ended without a final: the season closed" in visit(page, site_of([ended]), "runs/tiny-E1-1.html")
    sealed = card | {"state": "scoring", "released": False, "world": None, "twin": None}
    sealed["claim"] = {name: whole["claim"][name] for name in Claim.__required_keys__}
    own = ScorecardPage(crowded.stored_season.season, get_task("E1"), sealed, None, None)
    page.set_content(
        environment().get_template("scorecard_body.html").render(page=own, links=FileLinks("", None))
    )
    expect(page.locator(".outcome")).to_contain_text("sealed until its window is released")
