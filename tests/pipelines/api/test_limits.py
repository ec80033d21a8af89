"""Keys, scopes, idempotency and the bounds on size, nesting, rate and storage."""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx
import pytest
from fastapi.testclient import TestClient

from pipelines.api.routing import json_depth
from pipelines.server import create_app
from pipelines.service.hosting.quotas import Quotas
from pipelines.service.runs import lifecycle
from sigmabench.home import Home
from tests.pipelines.api.serving import log_in, problem, serving, start, upload, zipped
from tests.support.seasons import Bench, write_bundle
from tests.support.servers import postgres, program

E1 = {"season": "tiny", "task": "E1"}
JSON = {"Content-Type": "application/json"}


def test_every_address_needs_a_live_key_with_its_scope(server):
    reader, gone = server.client("reader", "--read-only"), server.client("gone")
    assert server.bench("key", "revoke", gone.get("/key").json()["id"])["revoked"]
    with httpx.Client(base_url=f"{server.url}/v1", trust_env=False) as nobody:
        for path, methods in nobody.get("/openapi.json").json()["paths"].items():
            for method in methods:
                problem(nobody.request(method, path[3:]), 401)
                problem(gone.request(method, path[3:]), 401)
                if method == "post":
                    problem(reader.post(path[3:]), 403)
    assert reader.get("/runs").json() == []
    assert [task["task"] for task in reader.get("/seasons/tiny/tasks").json()] == ["E1", "H1"]
    server.bench("key", "revoke", "unknown", code=2)


def test_the_frameworks_own_errors_are_problems_too(server):
    client = server.client("lost")
    problem(client.get("/nowhere"), 404)
    problem(client.put("/runs"), 405)
    problem(client.get("/seasons/tiny/pack/pack.json", headers={"Range": "bytes=99999999-"}), 416)
    assert "body.tsak" in problem(client.post("/runs", json={"season": "tiny", "tsak": "E1"}), 400)
    for body in (
        b"",
        b"{",
        b"\xff\xfe{",
        b'{"\\ud800": 1}',
        b'{"season": "\\ud800", "task": "E1"}',
        b"9" * 9000,
    ):
        problem(client.post("/runs", content=body, headers=JSON), 400)


def test_large_and_deep_bodies_are_refused(server):
    client = server.client("wordy")
    large = json.dumps(E1).encode() + b" " * 20_000
    problem(client.post("/runs", content=large, headers=JSON), 413)
    problem(client.post("/runs", content=iter([large]), headers=JSON), 413)
    assert "nested" in problem(client.post("/runs", content=b"[" * 16_000, headers=JSON), 400)
    assert client.get("/runs").json() == []


def test_nesting_is_measured_as_a_parser_would():
    rng = random.Random(1)

    def value(depth):
        text = "".join(rng.choices('[]{}"\\a', k=5))
        return text if depth == 0 else rng.choice([[text, value(depth - 1)], {text: value(depth - 1)}])

    assert all(json_depth(json.dumps(value(depth)).encode()) == depth for depth in range(12))


def test_a_key_starts_one_run_even_across_a_crash(frozen, monkeypatch):
    client = TestClient(create_app(Home(frozen.home), Quotas()), "http://test/v1")
    client.headers["Authorization"] = f"Bearer {frozen('key', 'issue', 'ada')['key']}"
    start_run = lifecycle.start_run

    def post(key, asked=E1):
        return client.post("/runs", json=asked, headers={"Idempotency-Key": key})

    with monkeypatch.context() as patch:
        patch.setattr(lifecycle, "start_run", lambda *_: 1 / 0)
        problem(post("before"), 500)
        patch.setattr(lifecycle, "start_run", lambda *arguments: start_run(*arguments) and 1 / 0)
        problem(post("after"), 500)
    assert [post(key).json()["run"][-1] for key in ("after", "before", "after", "before")] == list("1212")
    problem(post("after", E1 | {"task": "H1"}), 409)
    problem(post("after", E1 | {"track": "one-shot"}), 409)
    problem(post("mistyped", E1 | {"track": "none"}), 400)
    assert post("mistyped").json()["run"] == "tiny-E1-3"
    problem(post(""), 400)


def test_quotas_hold_for_each_entrant_across_keys(frozen, tmp_path):
    stored_season = frozen.stored_season
    small = stored_season.season.limits.model_copy(update={"bundle_mb": 1})
    stored_season.home.keep_season(
        stored_season.settings | {"limits": small.model_dump()}, stored_season.path
    )
    with serving(frozen, "--rate", 2, "--bundles", 2, "--stored-mb", 1) as server:
        ada, bob, cy = map(server.client, ("ada", "bob", "cy"))
        bundles = "/seasons/tiny/bundles"
        problem(ada.post(bundles, content=bytes(2**20 + 1)), 413)
        problem(ada.post(bundles, content=iter([bytes(2**20), b"1"])), 413)
        refusal = problem(ada.post(bundles, content=zipped({"../main.py": ""})), 400)
        assert refusal.startswith("bundle: '../main.py'") and "/tmp" not in refusal
        slow = upload(ada, write_bundle(tmp_path, "import time; time.sleep(1); 1 / 0"))
        upload(ada, write_bundle(tmp_path))
        assert "used up" in problem(ada.post(bundles, content=zipped({"main.py": ""})), 409)
        many = zipped({"main.py": "", **{str(number): "" for number in range(300)}})
        assert bob.post(bundles, content=many).status_code == 201
        problem(bob.post(bundles, content=zipped({"main.py": ""})), 409)

        trials = f"/runs/{start(ada)}/trials"
        with ThreadPoolExecutor(2) as pool:
            replies = pool.map(lambda _: ada.post(trials, json={"bundle": slow}).status_code, range(2))
        assert sorted(replies) == [200, 429]

        again = server.client("CY")
        replies = [client.get("/key") for _ in range(20) for client in (cy, again)]
        assert {reply.status_code for reply in replies[:20]} == {200}
        refused = [reply for reply in replies if reply.status_code == 429]
        assert "2 requests a second" in problem(refused[0], 429) and refused[0].headers["retry-after"] == "1"
        assert bob.get("/key").status_code == 200


def test_keys_are_not_served_in_the_clear_beyond_loopback(tmp_path):
    assert "unencrypted" in Bench(tmp_path)("serve", "--host", "192.0.2.1", code=2)["error"]


def test_tls_is_served_and_its_certificate_is_checked(tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *request.split(), "-keyout", key, "-out", cert], check=True)
    with serving(Bench(tmp_path), "--tls-cert", cert, "--tls-key", key) as server:
        assert (
            "CERTIFICATE_VERIFY_FAILED"
            in log_in(Bench(tmp_path / "ada"), server.url, server.key("ada")).output
        )
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        assert server.entrant("ada", tmp_path / "ada")("run", "list") == []


@pytest.mark.acceptance
def test_a_run_on_postgres(simulated, constant, tmp_path, monkeypatch):
    with postgres() as url:
        monkeypatch.setenv("SIGMABENCH_LEDGER_URL", url)
        simulated("season", "freeze", simulated.season_file)
        with serving(simulated) as server:
            ada = server.entrant("ada", tmp_path / "ada")
            run = ada("run", "start", "tiny", "E1")["run"]
            assert ada("submit", run, constant)["status"] == "completed"
            client = server.client("ada")
            assert upload(client, constant) == ada("run", "show", run)["trials"][0]["bundle"]
            for path in ("/runs/tiny-E1-1%00", "/seasons/%00"):
                problem(client.get(path), 404)
            ada("logout", "--revoke")
        assert sorted(bool(key["revoked"]) for key in simulated("key", "list")) == [False, True]
    assert not (simulated.home / "ledger.sqlite").exists()


def test_a_stalled_upload_gives_way(frozen, monkeypatch):
    monkeypatch.setattr("pipelines.service.hosting.bodies.STALL_SECONDS", 1)
    transport = httpx.ASGITransport(create_app(Home(frozen.home), Quotas(open_requests=1)))
    headers = {"Authorization": f"Bearer {frozen('key', 'issue', 'ada')['key']}"}

    async def talk():
        async with httpx.AsyncClient(
            transport=transport, base_url="http://test/v1", headers=headers
        ) as client:

            async def body():
                yield b"PK"
                meanwhile.append(await client.get("/key"))
                await anyio.sleep_forever()

            return await client.post("/seasons/tiny/bundles", content=body()), await client.get("/key")

    meanwhile = []
    stalled, afterwards = anyio.run(talk)
    problem(stalled, 408)
    problem(meanwhile[0], 429)
    assert afterwards.status_code == 200
