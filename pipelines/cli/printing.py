"""Scorecards, leaderboards and diagnostics in a terminal."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.common import cell, printable, show_table
from scoring.luck import NOT_MEASURED, passes_against_luck
from scoring.pages import words

if TYPE_CHECKING:
    from sigmabench.tasks import Presentation
    from sigmabench.views.boards import BoardRow
    from sigmabench.views.scorecards import EvaluationCard, Scorecard

_LONGEST_CELL = 64
_ABOUT_CLAIMS = """\
Coverage is the share of claimed intervals that held the effect, and width their mean width. False alarms and
detections are the shares of claims of an edge where there was none, and where one was planted."""


def show_query(rows: Sequence[Mapping[str, Any]]) -> None:
    """One line a row, however wide. Beside other columns, a long value is cut."""
    if not rows:
        click.echo("none")
        return
    table = [[cell(name) for name in rows[0]], *([cell(value) for value in row.values()] for row in rows)]
    cut = len(table[0]) > 1 and any(len(text) > _LONGEST_CELL for line in table for text in line)
    if cut:
        table = [
            [text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…" for text in line]
            for line in table
        ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
    if cut:
        click.echo(
            "Long values are cut. Select such a column alone, or use --json, to see them whole.", err=True
        )


def show_diagnostics(diagnostics: Mapping[str, str] | None) -> None:
    for name, text in (diagnostics or {}).items():
        if text:
            click.echo(f"--- {name} ---\n{printable(text.rstrip())}")


def _presentation(card: "EvaluationCard | BoardRow") -> "Presentation":
    """A server can have a task that is not installed here."""
    from sigmabench.registry import get_task, task_names
    from sigmabench.tasks import Presentation

    return get_task(card["task"]).presentation if card["task"] in task_names() else Presentation()


def show_evaluation(card: "EvaluationCard") -> None:
    from scoring.pages import sentences

    word = "failed" if "failure" in card else "pass" if card["passed"] else "no pass"
    _say(f"{word.upper()}: {card['task']} in {card['window']} ({card['data']})")
    _say(sentences.outcome(card, _presentation(card)))
    _show_figures(card)


def show_scorecard(card: "Scorecard") -> None:
    from scoring.pages import sentences

    word = "sealed" if card["state"] == "scoring" else sentences.verdict(card).word
    _say(f"{word.upper()}: run {card['run']} of {card['entrant']}, {card['track']} track ({card['data']})")
    _say(sentences.run_outcome(card, _presentation(card)), *sentences.notices(card))
    _show_figures(card)
    if card["claim"]:
        _say("", sentences.claim(card["claim"]))
    if replication := sentences.replication(card):
        _say("Replicates, by passing in both windows: {}, as {}.".format(*replication))
    if validation := card["validation"]:
        _say("", f"Its trial on validation, of {card['trials']} that the run made:")
        if "status" in card:
            _say(sentences.outcome(validation, _presentation(card)))
            _say(*([] if "failure" in validation else [sentences.effect(validation)]))
        else:
            show_evaluation(validation)


def _show_figures(card: "EvaluationCard") -> None:
    from scoring.pages import sentences

    if card.get("status") != "completed":
        return
    _say("")
    for line in sentences.clause_lines(card, _presentation(card)):
        _say(f"  {line.outcome:<12} {line.name}{' (guard)' if line.guard else ''}. {line.sentence}")
    _say("", *sentences.figures(card, _presentation(card)))
    if card["contracts"]:
        show_table(
            [{name: words.in_words(value) for name, value in row.items()} for row in card["contracts"]]
        )


def _say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))


def show_leaderboard(rows: Sequence["BoardRow"]) -> None:
    if not rows:
        click.echo("No runs yet.")
    by_track = sorted(rows, key=lambda row: row["track"])
    for (track, data), group in groupby(by_track, lambda row: (row["track"], row["data"])):
        own = list(group)
        with_models = any(row["model"] for row in own)
        lines = [_line(row, with_models, any(row["score"] is not None for row in own)) for row in own]
        show_table(lines, title=f"Leaderboard, {track} track ({data})")
        if any("total" in row for row in own):
            click.echo("Total weighs together the metrics of validation and test.")
        for task, board in groupby(own, lambda row: row["task"]):
            if about := _about(list(board)):
                click.echo(printable(f"{task}: {about}"))
        if unmeasured := dict.fromkeys(row["task"] for row in own if row["luck_interval"] is None):
            click.echo(f"{', '.join(unmeasured)}: {NOT_MEASURED}")
        if any(row["provisional"] for row in own):
            click.echo("* Provisional: its window holds too few days so far.")
        amendments = {each["number"]: each for row in own for each in row["amendments"] or ()}
        for number in sorted(amendments):
            click.echo(printable(f"†{number} Changed by {words.amendment(amendments[number])}"))
        if claims := [_claims(row, with_models) for row in own if row["width"] is not None]:
            click.echo()
            show_table(claims, title="Claims, which have no rank")
            click.echo(_ABOUT_CLAIMS)


def _about(board: Sequence["BoardRow"]) -> str:
    tested = next(
        (
            f"Tested is the {row['tested']['name']}, beside what a pass needs. "
            for row in board
            if row["tested"]
        ),
        "",
    )
    return tested + passes_against_luck(board, unmeasured="")


def _line(row: "BoardRow", with_models: bool, with_scores: bool) -> dict[str, Any]:
    verdict = "pass" if row["passed"] else "no pass"
    if row["passed"] is None or row["state"] == "failed":
        verdict = row["state"]
    marks = "*" if row["provisional"] else ""
    marks += "".join(f" †{each['number']}" for each in row["amendments"] or ())
    tested = row["tested"]
    return {
        "task": row["task"],
        "#": row["rank"],
        "entrant": row["entrant"],
        **({"model": row["model"], "tokens": words.number(row["tokens"])} if with_models else {}),
        "verdict": verdict + marks,
        "tested (needs)": tested and f"{words.number(tested['value'])} ({words.needs(tested)})",
        "metric": words.number(row["metric"]),
        **({"total": words.number(row["total"])} if "total" in row else {}),
        **({"score": words.percent(row["score"])} if with_scores else {}),
        "ahead of textbook": row["beats_textbook"],
        "effect": words.signed(row["effect"]),
        "95 % interval": words.interval(row["effect_interval"]),
        "passes": f"{cell(row['passes'])}/{row['attempts']}",
        "first missed": _clause_name(row, row["unmet"][0]) if row["unmet"] else None,
    }


def _clause_name(row: "BoardRow", clause: str) -> str:
    from scoring.run_card import FIRST_RULES

    # The guards of the first rules had some of today's names, and measured something else.
    known = {} if FIRST_RULES in row["rules"] else _presentation(row).clauses
    return known[clause].name if clause in known else words.label(clause)


def _claims(row: "BoardRow", with_models: bool) -> dict[str, Any]:
    return {
        "task": row["task"],
        "entrant": row["entrant"],
        **({"model": row["model"]} if with_models else {}),
        "coverage": words.percent(row["coverage"], 0),
        "width": words.number(row["width"]),
        "false alarms": words.percent(row["false_alarms"], 0),
        "detections": words.percent(row["detections"], 0),
    }
