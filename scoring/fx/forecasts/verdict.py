"""The verdict of a task that is scored by a loss: beat the textbook, broadly, and the polished line."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from scoring.fx.forecasts.rows import loss_lines
from scoring.streams import RandomStream
from scoring.wording import contracts_needed
from sigmabench import stats
from sigmabench.lazy import pl
from sigmabench.markets.fx.tape import Int64
from sigmabench.markets.fx.window import contract_numbers
from sigmabench.stats.inputs import Floats, mean
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, Judgement, Tested


def session_test(case: Case, values: Floats, sessions: Int64, stream: RandomStream) -> stats.SessionTest:
    resamples = case.season.verdicts.resamples
    return stats.session_test(values, sessions, rng=case.rng(stream), resamples=resamples)


def by_session(values: Floats, sessions: Int64, closes: Int64) -> pl.DataFrame:
    """Each session's sum, stamped with its last scored close."""
    if len(values) == 0:
        return pl.DataFrame(schema={"ts": pl.Int64, "gain": pl.Float64})
    starts = np.flatnonzero(np.diff(sessions, prepend=sessions[0] - 1))
    ends = np.append(starts[1:], len(values)) - 1
    return pl.DataFrame({"ts": closes[ends], "gain": np.add.reduceat(values, starts)})


def judge_losses(
    case: Case, answers: pl.DataFrame, loss: Callable[[pl.DataFrame], Floats], **details: object
) -> Judgement:
    """`loss` gives a table of answers' loss on each scored row."""
    rows = case.baselines["rows"].select("contract", "session", "close_ts", "scored").filter("scored")
    sessions, verdicts = rows["session"].to_physical().to_numpy(), case.season.verdicts
    own, lines = loss(answers), {name: loss(line) for name, line in loss_lines(case).items()}
    gain = stats.paired_differences(lines["textbook"], own)
    test = session_test(case, gain, sessions, RandomStream.TEXTBOOK_TEST)

    numbers = contract_numbers(case.season, rows)
    names, contracts = case.season.scored_names, []
    counts = np.bincount(numbers, minlength=len(names)).tolist()
    figures = {"metric": own, "textbook": lines["textbook"], "effect": gain}
    sums = {key: np.bincount(numbers, values, len(names)).tolist() for key, values in figures.items()}
    for number, (name, count) in enumerate(zip(names, counts, strict=True)):
        means = {key: totals[number] / count if count else None for key, totals in sums.items()}
        contracts.append({"contract": name, "rows": count, **means})
    enough = test.n_sessions >= MIN_SESSIONS
    beaten = sum(total > 0 for total in sums["effect"]) if enough else None
    needed = contracts_needed(case.season)
    closes = rows["close_ts"].to_numpy()
    over_polished = stats.paired_differences(lines["polished"], own)
    polished = session_test(case, over_polished, sessions, RandomStream.POLISHED_TEST)
    totals = by_session(over_polished, sessions, closes)["gain"].to_numpy()
    spells = stats.p_value_with_spells(polished, totals, rows["session"].rle().struct["len"].to_numpy())
    stricter = verdicts.level * case.settings.spells_level
    sure = stats.clause("despite_spells", spells, "<", stricter, guard=True)
    # Over the textbook too, or the polished line's bad luck would pass a copy of the textbook.
    least = float(min(gain.mean(), over_polished.mean())) if enough else None
    return Judgement(
        metric=mean(own),
        lines={name: mean(values) for name, values in lines.items()},
        effect=test.mean,
        effect_error=test.standard_error,
        effect_interval=test.interval(),
        clauses=[
            stats.clause("beats_textbook", test.p_value, "<", verdicts.level),
            stats.clause("broadly", beaten, ">=", needed),
            sure,
            stats.clause("material_gain", least, ">=", case.settings.least_gain, guard=True),
        ],
        gains=by_session(gain, sessions, closes),
        contracts=contracts,
        details={"rows": len(rows), "sessions": test.n_sessions, **details},
        tested=Tested.of(sure, "p-value of the gain over the polished line", ""),
    )
