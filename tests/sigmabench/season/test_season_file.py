import pytest

from pipelines.service.seasons.registry import resolved
from sigmabench.errors import BadInput
from sigmabench.markets.fx.settings import TEMPLATE
from sigmabench.season.file import dump_season, load_season

TEXT = TEMPLATE.read_text()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("fee_usd", "fee", "costs.fee: unknown key"),
        ("latency_ms = 250", "latency_ms = -1", "costs.latency_ms"),
        ("size = 62_500", "size = 'big'", r"contracts\[3\].size"),
        ('name = "GBP"', 'name = "EUR"', "EUR appears twice"),
        ("first = 2026-10-05", "first = 2026-09-25", "validation.first"),
        ("first = 2026-07-20", "first = 20260720", "windows.train.first: write a date as"),
        ("first = 2026-07-20", 'first = "07/20/2026"', "windows.train.first"),
        ("last = 2026-12-18", "last = 2026-11-01", r"windows.test: last \(2026-11-01\) is before"),
        ("2026-10-05, last = 2026-10-30", "2026-10-10, last = 2026-10-11", "windows.validation: no session"),
        ("America/Chicago", "Chicago", "calendar.timezone"),
        ('name = "season-1"', 'name = "../up"', "name"),
        ("format = 1", "format = 2", "format"),
        ("E1 = {}", "E9 = {}", "tasks.E9: there is no task"),
        ("E1 = {}", "E1 = { horizon = 3 }", "tasks.E1.horizon: unknown key"),
        ('daily = [{ path = "vendor/daily" }]', "", "data.daily: task H3"),
        ("format = 1", "format =\xa01", "not valid TOML.*no-break space"),
        ('"season-1"', "“season-1”", "not valid TOML.*quotation mark"),
        ("[rolls]", "[rolls", "not valid TOML.*line"),
    ],
)
def test_an_error_names_the_file_and_the_key(old, new, named, tmp_path):
    assert old in TEXT
    (path := tmp_path / "my.toml").write_text(TEXT.replace(old, new, 1))
    with pytest.raises(BadInput, match=f"my.toml: .*{named}"):
        resolved(load_season(path), "my.toml")


def test_a_file_saved_on_windows_is_the_same_season(tmp_path):
    path = tmp_path / "season.toml"
    path.write_bytes(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_season(path) == load_season(TEMPLATE)


def test_a_dumped_season_reads_back_equal(tmp_path):
    season = resolved(load_season(TEMPLATE), "template")
    (path := tmp_path / "dump.toml").write_text(dump_season(season))
    assert load_season(path) == season
    assert season.contract("JPY").tick_units == 500
