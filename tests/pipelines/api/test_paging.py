"""Pages of lists, and reads whose cost does not grow with the season."""

import pytest
from starlette.testclient import TestClient

from pipelines.server import create_app
from pipelines.service.hosting.quotas import Quotas
from pipelines.service.views.boards import season_leaderboard
from scoring.leaderboard import entry_of
from sigmabench.records.ledger import Chain
from tests.pipelines.api.serving import problem
from tests.support.crowds import add_finals, seal_again

SKILLS = [("ada", 0.1), ("bob", 0.5), ("Ada", 0.3), ("eve", None), ("joe", 0.9)]


def client_of(bench, entrant):
    headers = {"Authorization": f"Bearer {bench('key', 'issue', entrant)['key']}"}
    return TestClient(create_app(bench.stored_season.home, Quotas()), "http://testserver/v1", headers=headers)


def pages(client, path, limit):
    reply = client.get(path, params={"limit": limit})
    found = [reply.json()]
    while following := reply.links.get("next"):
        found.append((reply := client.get(path + following["url"])).json())
    return found


@pytest.mark.parametrize("sealed", [True, False])
def test_pages_add_up_to_the_whole(released, sealed):
    if sealed:
        seal_again(released)
    add_finals(released.stored_season, SKILLS)
    add_finals(released.stored_season, [("bob", 0.2)], track="one-shot")
    client, board = client_of(released, "ada"), "/seasons/tiny/leaderboard"
    for task, track in ((None, None), ("e1", None), ("E1", "one-shot"), ("Z9", None)):
        rows = client.get(board, params={"task": task or "", "track": track or ""}).json()
        organizers = season_leaderboard(released.stored_season, task, track)
        assert list(map(entry_of, rows)) == list(map(entry_of, organizers))
        assert sealed or rows == organizers
    for path, limit, sizes in ((board, 3, [3, 3, 1]), (board, 7, [7]), ("/runs", 1, [1, 1])):
        found = pages(client, path, limit)
        assert [len(page) for page in found] == sizes
        assert [item for page in found for item in page] == client.get(path).json()
    assert client.get(board, params={"offset": 99}).json() == []
    assert "limit" in problem(client.get(board, params={"limit": 0}), 400)

    # A board that is kept in memory follows the ledger.
    add_finals(released.stored_season, [("late", 0.2)])
    assert len(client.get(board).json()) == 8


def test_a_request_reads_no_row_of_the_other_entrants(frozen, monkeypatch):
    run, client = frozen.start("E1", "ada"), client_of(frozen, "ada")
    for number in range(5):
        frozen.start("E1", f"other {number}")
    read, real = set(), Chain._read

    def noting(chain, rest, *values):
        plan = chain._execute(
            f"EXPLAIN QUERY PLAN SELECT * FROM events WHERE season = ? {rest}", ("tiny", *values)
        )
        assert "events_by_run" in str(plan)
        read.update(event.run for event in real(chain, rest, *values))
        return real(chain, rest, *values)

    monkeypatch.setattr(Chain, "_read", noting)
    own = (f"runs/{run}{rest}" for rest in ("", "/trials", "/scorecard", "/files"))
    for path in ("seasons", "runs", "seasons/tiny/pack", "seasons/tiny/leaderboard?limit=1&task=H1", *own):
        assert client.get(path).status_code == 200
    started = client.post("runs", json={"season": "tiny", "task": "H1"}).json()["run"]
    assert read == {"", run, started}
