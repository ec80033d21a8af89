"""`sigmabench ui` in a real browser, as an auditor and an operator use it."""

import hashlib
import json
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.operators.helpers import contents, kinds
from tests.support.browser import browser_page
from tests.support.seasons import COMMAND, write_bundle
from tests.support.servers import free_port, listening, running

RUN = "tiny-E1-1"
PATIENCE_MS = 180_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def ui(bench, *options):
    """A page, and a function that opens one of the season's assets in it."""
    port = free_port()
    command = [*COMMAND, "ui", "--home", bench.home, "--port", port, *options]
    with running(command, bench.folder / "ui.log", ready=lambda: listening(port)), browser_page() as page:
        page.set_default_timeout(PATIENCE_MS)
        yield page, lambda asset: page.goto(f"http://127.0.0.1:{port}/assets/tiny/{asset}")
        assert (page.dialogs, page.outside) == ([], [])


def fact(page, name):
    """The row of the asset's metadata that has this name."""
    return page.get_by_role("row").filter(has=page.get_by_role("cell", name=name, exact=True))


def follow(page, *assets):
    for asset in assets:
        fact(page, f"from {asset}").get_by_role("link", name=asset).click()
        page.wait_for_url(f"**/assets/tiny/{asset}*")


def follow_to_a_vendor_file(page, visit, bench, window):
    visit(f"E1_{window}_scorecard?view=partitions&partition={RUN}")
    expect(fact(page, "entrant")).to_contain_text("<script>")
    expect(fact(page, "clauses")).to_contain_text("beats_textbook")
    follow(page, f"E1_{window}_answers", "E1_bundles")
    expect(fact(page, "bundle")).to_contain_text(bench.opened.run(RUN).trials[0].bundle)
    page.go_back()
    follow(page, f"E1_{window}_baselines", f"{window}_bars", "thresholds", "train_tape")
    page.get_by_role("link", name="train_vendor_files").click()
    page.wait_for_url("**/train_vendor_files*")
    expect(page.get_by_text("Downstream assets")).to_be_visible()
    fact(page, "vendor_sha256").get_by_text("Show JSON").click()
    shown = page.get_by_role("dialog").filter(has_text=".dbn.zst").inner_text()
    hashes = json.loads(shown[shown.index("{") : shown.rindex("}") + 1])
    assert hashes == {
        name: hashlib.sha256((bench.season_file.parent / name).read_bytes()).hexdigest()
        for name in bench.opened.store.get("train_vendor_files")["files"]
    }


def test_a_scorecard_leads_to_a_vendor_file_and_a_backfill_charges_nothing(frozen):
    # The UI makes a backfill of two partitions or more, and a plain Dagster run of one.
    for entrant in ("<script>", "=1+1"):
        frozen("submit", frozen.start("E1", entrant), write_bundle(frozen.folder / "constant"))
    before, events = contents(frozen), kinds(frozen)
    shutil.rmtree(frozen.opened.store.root / "E1_validation_answers" / RUN)
    with ui(frozen) as (page, visit):
        visit("E1_validation_answers")
        page.get_by_role("button", name="Materialize").click()
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Launch backfill").click()
        backfill = page.locator("a[href*='/runs/b/']").first.evaluate("link => link.href")
        follow_to_a_vendor_file(page, visit, frozen, "validation")
        page.goto(backfill)
        expect(page.locator("body")).to_contain_text(re.compile(r"Status\s*Succeeded"))
    assert contents(frozen) == before
    assert kinds(frozen) == [*events, "evaluation_started"]


@pytest.mark.acceptance
def test_the_read_only_ui_shows_the_lineage_and_offers_no_launch(released):
    with ui(released, "--read-only") as (page, visit):
        follow_to_a_vendor_file(page, visit, released, "test")
        visit("E1_validation_answers")
        expect(fact(page, "entrant")).to_be_visible()
        expect(page.get_by_role("button", name="Materialize")).to_be_disabled()
