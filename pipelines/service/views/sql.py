"""Read-only SQL over a season. DuckDB is handed unsealed tables, and can open no file of its own."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa

from assets.engine.context import Context
from assets.evaluation.results import disclosed_card
from assets.markets.views import View, Visible
from sigmabench.errors import BadInput
from sigmabench.home import StoredSeason
from sigmabench.records.state import Evaluation, Run
from sigmabench.records.store import Artifact
from sigmabench.season import WINDOWS, Season

MOST_ROWS = 1_000_000


def query(stored_season: StoredSeason, text: str) -> list[dict[str, Any]]:
    views = _views(Context(stored_season))
    config: dict[str, Any] = {"enable_external_access": False, "python_enable_replacements": False}
    with duckdb.connect(config=config) as database:
        try:
            statements = database.extract_statements(text)
            if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
                raise BadInput("`sql` takes one SELECT statement")
            for name, view in views.items():
                database.register(f"stored_{name}", view.table())
                database.execute(f"CREATE VIEW {name} AS SELECT {view.columns} FROM stored_{name}")
            database.execute("SET lock_configuration = true")
            result = database.sql(text).limit(MOST_ROWS + 1).to_arrow_table()
        except duckdb.Error as error:
            raise BadInput(f"{error}\nThe views are {', '.join(views)}.") from None
    if len(result) > MOST_ROWS:
        raise BadInput(f"the result has more than {MOST_ROWS:,} rows; aggregate it or add a LIMIT")
    # Sums come as decimals, and JSON has no NaN.
    as_json = json.dumps(result.to_pylist(), default=_json_value)
    return list(json.loads(as_json, parse_constant=lambda _: None))


def _json_value(value: Any) -> Any:
    if hasattr(value, "as_integer_ratio"):
        return int(value) if value == int(value) else float(value)
    return str(value)


def _views(context: Context) -> dict[str, View]:
    visible = Visible(
        find=lambda window, key: None if context.sealed(window) else context.find(key),
        scorecards=lambda: ((evaluation.id, card) for _, evaluation, card in _disclosed(context)),
    )
    return {
        "sessions": View(lambda: _sessions(context.stored_season.season)),
        **context.market.views(context.variants[0], visible),
        "scorecards": View(lambda: _scorecards(context)),
        "ledger": View(lambda: _ledger(context)),
    }


def _sessions(season: Season) -> pa.Table:
    rows = [{"session": s.date, "window": window} for window in WINDOWS for s in season.sessions(window)]
    return pa.Table.from_pylist(rows)


def _disclosed(context: Context) -> Iterator[tuple[Run, Evaluation, Artifact]]:
    for run in context.record.runs.values():
        for evaluation in run.evaluations:
            if (card := disclosed_card(context, run, evaluation.name)) is not None:
                yield run, evaluation, card


def _scorecards(context: Context) -> pa.Table:
    schema = pa.schema(
        dict.fromkeys(("evaluation", "run", "entrant", "track", "task", "window", "status", "data"), "string")
        | dict.fromkeys(("metric", "score", "effect", "effect_error"), "float64")
        | {"passed": "bool", "published_passed": "bool", "card": "string"}
    )
    rows = []
    for run, evaluation, card in _disclosed(context):
        names = {"evaluation": evaluation.id, "run": run.id, "entrant": run.entrant, "track": run.track}
        rows.append(card["scorecard"] | names | {"card": json.dumps(card["scorecard"])})
    return pa.Table.from_pylist(rows, schema)


def _ledger(context: Context) -> pa.Table:
    events = context.stored_season.home.ledger.events(context.stored_season.name)
    rows = [event._asdict() | {"data": event.text} for event in context.disclosure.events(events)]
    texts = dict.fromkeys(("kind", "run", "data", "previous", "hash"), "string")
    return pa.Table.from_pylist(rows, pa.schema({"seq": "int64", "ts": "int64"} | texts))
