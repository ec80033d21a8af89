"""The pages for entrants."""

import json
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pipelines.service.runs.dry_run import replay_on_train
from sigmabench.registry import get_task, task_names
from tests.docs.examples import code_of
from tests.docs.following import follows
from tests.support.servers import program

pytestmark = pytest.mark.acceptance


def write_main(code):
    Path("written").mkdir(exist_ok=True)
    Path("written/main.py").write_text(code)
    return Path("written").resolve()


def as_strategy(code):
    """A task's page shows only the methods, or only the class."""
    body = (
        code if code.startswith("class Mine") else f"class Mine(Strategy):\n{textwrap.indent(code, '    ')}"
    )
    return f"import numpy as np\nfrom sigmabench.sdk import DataSpec, Strategy\n{body}\nSTRATEGY = Mine\n"


def assert_scores(pack, task, code):
    report = replay_on_train(pack, task, write_main(code)).report
    assert report["status"] == "completed", report


@follows("tutorial.md")
def test_the_tutorial_prints_the_figures_that_it_quotes(page, capsys):
    page.replace("make setup", "true", because="test_contributing runs it in a clone")
    printed = page.run() + capsys.readouterr().out
    quoted = "".join(text for language, text in code_of(page.name) if language == "output")
    assert [figure for figure in re.findall(r"\d+\.\d+", quoted) if figure not in printed] == []


@follows("guides/entrant.md")
def test_the_entrants_guide_against_a_server(page, spring):
    page.start("sigmabench serve")
    page.replace("https://bench.example", page.url, because="the server is on this machine")
    key = spring("key", "issue", "ada")["key"]
    page.environment |= {"SIGMABENCH_API_KEY": key, "SIGMABENCH_HOME": str(page.folder / "laptop")}
    assert "sealed until" in page.run()
    assert spring("run", "show", "spring-H1-1")["state"] == "scoring"
    assert Path("result/scorecard.json").exists()


@follows("api.md")
def test_the_api(page, spring):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
    files = "-keyout key.pem -out chain.pem"
    subprocess.run([program("openssl"), *make.split(), *files.split()], check=True, capture_output=True)
    page.run(until="key revoke")
    page.values["ID"] = spring("key", "list")[0]["id"]
    page.run(until="--host")
    page.replace("https://bench.example", page.url, because="the server is on this machine")
    page.replace("0.0.0.0 --port 8443", "127.0.0.1", because="a test opens no port to the network")
    page.run(until="login")

    key = spring("key", "issue", "Ada")["key"]
    page.environment |= {"SIGMABENCH_API_KEY": key, "SIGMABENCH_HOME": str(page.folder / "laptop")}
    Path("auth.txt").write_text(f"Authorization: Bearer {key}")
    shutil.make_archive("idea", "zip", get_task("E1").starter)
    page.run(until="--data-binary")
    page.values["DIGEST"] = json.loads(page.run(until="round-1"))["bundle"]
    page.run(until="trials/1")
    assert json.loads(page.run())["trial"] == 1


@follows("research.md")
def test_research(page, spring):
    page.run()
    assert len(pl.read_parquet("tried/rows.parquet"))


@follows("sdk.md")
def test_the_sdk(page, pack_of):
    page.run_python = lambda code: assert_scores(pack_of("E1"), "E1", code)


@follows("stocks-sdk.md")
def test_the_stock_sdk(page, stocks):
    page.run_python, page.values["FOLDER"] = write_main, "written"


@follows(*(f"tasks/{name}.md" for name in task_names() if name not in ("E1", "R1")))
def test_a_tasks_page(page, pack_of):
    task = Path(page.name).stem
    page.run_python = lambda code: assert_scores(pack_of(task), task, as_strategy(code))


@follows("tasks/E1.md")
def test_e1(page, pack_of):
    page.run(until="train.py")
    (example,) = (path.parent for path in page.folder.glob("*/train.py"))
    (example / "weights.json").unlink()
    page.values["PACK"], page.runners["python"] = pack_of("E1").folder, lambda text: page.shell(text, example)
    page.run()
    assert (example / "weights.json").exists()


@follows("tasks/R1.md")
def test_r1(page, stocks):
    page.replace("calibrate SEASON", "calibrate SEASON --worlds 2", because="400 worlds take minutes")
    page.run()
    assert Path("shares-R1-1/test-monthly_ic.parquet").exists()


@follows("statistics.md")
def test_statistics(page):
    rng = np.random.default_rng(0)
    returns = rng.normal(0.003, 0.01, (500, 12))
    pl.DataFrame(returns).write_csv("returns.csv")
    pl.DataFrame(returns).write_parquet("returns.parquet")
    pl.DataFrame(rng.normal(0, 0.01, (500, 12))).write_csv("live.csv")
    moves, losses = rng.uniform(-1, 1, 500), rng.uniform(1, 2, (2, 500))
    page.names |= {"returns": returns, "all_tried": [0.1, 0.2, 0.05], "rng": rng}
    page.names |= {"positions": np.sign(moves), "moves": moves, "largest_move": 1.0}
    page.names |= {"textbook_loss": losses[0] + 1, "agent_loss": losses[1], "sessions": np.arange(500) // 25}
    page.runners["python"] = page.in_checkout
    page.replace("betting_test_size.py", "betting_test_size.py --games 20", because="10,000 take minutes")
    page.replace("session_test_size.py", "session_test_size.py --worlds 5", because="10,000 take minutes")
    page.run(until="paired_differences")
    assert page.names["report"]["passed"] and page.names["test"].passed
    page.names["returns"] = returns[:, 0]
    page.run()
    assert page.names["test"].p_value < 0.01
