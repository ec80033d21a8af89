"""Placebo seasons and null twins, through the command line."""

import json
from pathlib import Path

import numpy as np
import pytest

from sigmabench.home import Home
from sigmabench.pack import load_pack
from tests.support.seasons import CLAIM, Bench, tiny_simulation, write_bundle


@pytest.mark.acceptance
def test_a_placebo_keeps_the_flow_changes_the_prices_and_keeps_its_source_s_seal(frozen):
    path = frozen("season", "placebo", "tiny")["season_file"]
    frozen("season", "freeze", path)
    real, placebo = (load_pack(frozen("season", "pack", name)["pack"]) for name in ("tiny", "tiny-placebo"))
    assert placebo.season.label == "placebo data"
    assert placebo.trades("EUR").drop("price").equals(real.trades("EUR").drop("price"))
    moves, flipped = (np.diff(pack.tape(pack.sessions[3])["EUR"].quotes.mids()) for pack in (real, placebo))
    assert np.allclose(abs(moves), abs(flipped))
    assert 0.4 < np.mean(moves * flipped < 0) / np.mean(moves != 0) < 0.6
    assert placebo.minute_bars()["ts"].max() <= placebo.market.sessions[0].open

    inputs = Home(frozen.home).season("tiny-placebo").store.get("validation_tape/2026-12-03").manifest.inputs
    assert {"validation_source_tape/2026-12-03", "train_tape/2026-12-02"} <= inputs.keys()
    assert "placebo" in frozen("run", "start", "tiny-placebo", "E1", "--entrant", "ada", code=2)["error"]
    frozen("season", "close", "tiny-placebo")
    assert "still sealed" in frozen("season", "release", "tiny-placebo", code=2)["error"]


@pytest.mark.acceptance
def test_a_twin_is_assigned_blind_and_revealed_at_release(tmp_path):
    bench = Bench(tmp_path)
    bench("season", "freeze", tiny_simulation(tmp_path / "tiny", tasks=["H1"], null_share=0.5))
    runs = [bench.start("H1", f"entrant {number}") for number in range(8)]
    by_world = {bench.stored_season.in_twin(run): run for run in runs}
    own, twin = by_world[False], by_world[True]

    packs = [Path(bench("season", "pack", "tiny", "--run", run)["pack"]) for run in (own, twin)]
    indexes = [json.loads((pack / "pack.json").read_text()) for pack in packs]
    assert indexes[0]["season"] == indexes[1]["season"]
    assert indexes[0]["contents"].keys() == indexes[1]["contents"].keys()
    assert indexes[0]["contents"] != indexes[1]["contents"]

    flat = write_bundle(tmp_path / "flat", "return 0")
    seen = [str(path) + path.read_text() for pack in packs for path in pack.rglob("*.json")]
    for run in (own, twin):
        seen += [json.dumps(bench("submit", run, flat))]
        seen += [json.dumps(bench("final", run, 1, "--claim", "edge", *CLAIM[2:]))]
    assert not [
        word
        for word in ("twin", '"null"', "planted")
        for text in seen
        if word in text.replace(str(tmp_path), "")
    ]
    assert bench("scorecard", twin)["world"] is None

    for stage in ("close", "score", "release"):
        bench("season", stage, "tiny")
    cards = [bench("scorecard", run) for run in (own, twin)]
    assert [(c["world"], c["claim"]["detection"], c["claim"]["false_alarm"]) for c in cards] == [
        ("planted", True, None),
        ("null", None, True),
    ]
    assert (
        "twin_H1_test_baselines"
        in bench.stored_season.store.get(f"H1_test_scorecard/{twin}/final").manifest.inputs
    )
