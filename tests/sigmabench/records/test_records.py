import hashlib
import json
import sqlite3

import polars as pl
import pytest

from sigmabench.errors import BadInput
from sigmabench.records.events import Payload, RunStarted, WindowClosed
from sigmabench.records.ledger import GENESIS, Ledger
from sigmabench.records.store import ContentDiffers, Store

FRAME = pl.DataFrame({"name": ["a", "a much longer text than fits in a view"], "value": [1.5, None]})


class Noted(Payload, kind="noted"):
    number: int = 0
    text: str = ""


def put(store, parts, **options):
    return store.put("a/b", parts, code="1", inputs={}, **options)


def test_parts_come_back_and_the_manifest_holds_their_hashes(tmp_path):
    put(Store(tmp_path), {"table": FRAME, "facts": {"x": [1]}})
    stored = Store(tmp_path).get("a/b")
    assert stored["table"].equals(FRAME)
    assert stored["facts"] == {"x": [1]}
    for name, entry in stored.manifest.files.items():
        assert hashlib.sha256(stored.path(name).read_bytes()).hexdigest() == entry["sha256"]


def test_content_does_not_depend_on_how_a_frame_was_put_together(tmp_path):
    pieces = pl.concat([FRAME[:1], pl.concat([FRAME, FRAME])[3:]], rechunk=False)
    contents = {put(Store(tmp_path), {"t": frame}).manifest.content for frame in (FRAME, pieces)}
    assert len(contents) == 1


def test_what_lies_beside_a_slice_is_not_stored(tmp_path):
    frames = [pl.DataFrame({"side": [n, 1, 2, 3, n]}, {"side": pl.Int8}) for n in (0, 7)]
    assert len({put(Store(tmp_path), {"t": frame[1:4]}).manifest.content for frame in frames}) == 1


@pytest.mark.parametrize(
    ("parts", "error"), [({"x": 2}, ContentDiffers), ({"x": 2, "y": object()}, TypeError)]
)
def test_a_refused_or_failed_write_leaves_the_old_artifact_and_nothing_else(tmp_path, parts, error):
    store = Store(tmp_path)
    content = put(store, {"x": 1}).manifest.content
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(error):
        put(store, parts, only_if=content.__eq__)
    assert store.get("a/b")["x"] == 1
    assert sorted(tmp_path.rglob("*")) == before


def test_a_result_keeps_every_version_that_differs(tmp_path):
    store = Store(tmp_path)
    for value in (0, 0, *range(1, 12)):
        put(store, {"x": value}, keep_earlier=True)
    assert [version["x"] for version in store.versions("a/b")] == list(range(12))


def test_a_newer_format_is_refused(tmp_path):
    path = put(Store(tmp_path), {"x": 1}).folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(BadInput, match="newer"):
        Store(tmp_path).get("a/b")
    url = f"sqlite:///{tmp_path}/ledger"
    Ledger(url, tmp_path).append("a", Noted())
    with sqlite3.connect(tmp_path / "ledger") as database:
        database.execute("UPDATE ledger_format SET version = version + 1")
    with pytest.raises(BadInput, match="newer"):
        Ledger(url, tmp_path).events("a")


@pytest.fixture
def ledger(tmp_path):
    return Ledger(f"sqlite:///{tmp_path}/ledger", tmp_path / "locks")


def test_each_season_has_its_own_chain(ledger):
    for number in range(6):
        ledger.append("ab"[number % 2], Noted(number=number, text="é'; --"))
    previous = GENESIS
    for seq, event in enumerate(ledger.events("a"), 1):
        row = ["a", seq, event.ts, "noted", "", event.text, previous]
        previous = hashlib.sha256(json.dumps(row, separators=(",", ":")).encode()).hexdigest()
        assert event.hash == previous
    assert [event.data["number"] for event in ledger.events("a")] == [0, 2, 4]


def test_a_failed_transaction_appends_nothing(ledger):
    with pytest.raises(ZeroDivisionError), ledger.writing("a") as chain:
        chain.append(Noted())
        raise ZeroDivisionError
    assert ledger.events("a") == []


def test_a_lease_has_one_holder(ledger):
    with (
        ledger.lease("x") as first,
        ledger.lease("x", wait=False) as second,
        ledger.lease("y", wait=False) as other,
    ):
        assert (first, second, other) == (True, False, True)
    with ledger.lease("x", wait=False) as again:
        assert again


def test_an_entrants_runs_are_found_before_and_after_the_ledger_gains_its_index(tmp_path):
    def opened():
        return Ledger(f"sqlite:///{tmp_path / 'ledger.sqlite'}", tmp_path / "locks")

    def start(run, entrant):
        opened().append("s", RunStarted(task="E1", track="t", entrant=entrant, budget=0, window="test"), run)

    def found():
        return [event.run for event in opened().of_entrants("s", ["STRASSE"])]

    opened().append("s", WindowClosed(window="test"))
    start("a", "Straße")
    start("b", "bob")
    with sqlite3.connect(tmp_path / "ledger.sqlite") as database:
        database.executescript("DROP TABLE run_index; UPDATE ledger_format SET version = 2")
    assert found() == ["", "a", "b"]
    start("c", "strasse")
    assert found() == ["", "a", "c"]
    with opened().reading("s") as chain:
        assert (chain.count_runs("E1"), chain.count_runs("H1")) == (3, 0)
        assert [[event.seq for event in chain.newest(2, after)] for after in (0, 3)] == [[3, 4], [4]]
