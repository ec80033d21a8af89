"""One task on the train window of a public pack."""

import datetime as dt
import json
import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sigmabench.errors import BadInput
from sigmabench.markets.window import WindowData
from sigmabench.protocol import Dialogue, InvalidDeclaration
from sigmabench.research.answers import as_replayed, as_table, asking_with
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks import Case, Parts, Task
from sigmabench.tasks.scorecard import score

if TYPE_CHECKING:
    from sigmabench.markets.pack import Pack

FOLDS = 5


class OutOfFold(TypedDict):
    """An entry beside reference lines that were not fitted on the sessions that they answer."""

    lines: dict[str, float | None]
    """Each line's metric."""
    gains: dict[str, float | None]
    """How much better the entry's metric is than each line's."""


class Study:
    """Train, or some of its sessions. Those before them are replayed as warm-up, and later ones not at all.

    So an answer to a question is the same, whichever sessions are chosen.
    """

    def __init__(self, pack: "Pack", task: Task, chosen: range) -> None:
        self.pack, self.task, self.chosen = pack, task, chosen
        self.sessions: list[dt.date] = pack.sessions[chosen.start : chosen.stop]
        self.settings = task.settings_in(pack.season)

    @property
    def is_whole(self) -> bool:
        return len(self.chosen) == len(self.pack.sessions)

    @cached_property
    def data(self) -> WindowData:
        train = self.pack.market
        return train if self.is_whole else train.head(self.chosen.stop).scored_from(self.chosen.start)

    @cached_property
    def fitted(self) -> Parts:
        # A pack from another release holds a fit that this one cannot read, and the data to fit anew.
        stored = self.pack.fitted(self.task.name)
        is_current = stored.manifest.code == str(self.task.version)
        return stored if is_current else self.task.fit(self.pack.market, self.settings)

    @cached_property
    def case(self) -> Case:
        return self.task.case(self.data, self.settings, self.fitted)

    @cached_property
    def labels(self) -> pl.DataFrame:
        return self.task.outcomes(self.case)

    @cached_property
    def lines(self) -> dict[str, pl.DataFrame]:
        """Each session's answers come from a fit without its fold, a run of consecutive sessions."""
        lines = {name: line for name, line in self.task.lines(self.case).items() if name != "oracle"}
        if not self.has_folds:
            return lines
        assert self.task.refit is not None
        train = self.pack.sessions
        # Each fold's answers go below those so far, and `rows` says where each question's own one is.
        rows, height = np.arange(len(self.labels)), len(self.labels)
        for places in np.array_split(range(len(train)), min(FOLDS, len(train))):
            fold = train[places[0] : places[-1] + 1]
            if set(fold).isdisjoint(self.sessions):
                continue
            refitted = self.task.refit(self.pack.market, self.settings, self.fitted, fold)
            held_out = self.task.lines(self.task.case(self.data, self.settings, refitted))
            inside = np.flatnonzero(self.labels["session"].is_in(fold).to_numpy())
            rows[inside] = height + np.arange(len(inside))
            height += len(inside)
            lines = {name: pl.concat([line, held_out[name][inside]]) for name, line in lines.items()}
        return {name: line[rows] for name, line in lines.items()}

    @property
    def has_folds(self) -> bool:
        return self.task.refit is not None and len(self.pack.sessions) > 1

    def scorecard_parts(self, answers: Any) -> dict[str, Any]:
        naive = self.task.lines(self.case)["naive"]
        table = as_table(answers, naive.columns)
        if "time" in self.labels:
            table = self._for_own_questions(table, naive)
        miscounted = BadInput(
            f"there are {len(table):,} answers, and the labels have {len(self.labels):,} rows"
        )
        # An answer may take several rows, as a mixture's components do.
        if table.is_empty() != self.labels.is_empty() or len(table) % max(len(self.labels), 1):
            raise miscounted
        replayed = as_replayed(self.task, self.case, table)
        if len(replayed) < len(table):
            raise miscounted
        return score(self.task, self.case, replayed)

    def out_of_fold(self, metric: float | None) -> OutOfFold | None:
        """None where no line is fitted, and in a quick look at a few sessions, as a fit takes long."""
        if not self.has_folds or len(self.sessions) < min(MIN_SESSIONS, len(self.pack.sessions)):
            return None
        lines = {name: self.task.judge(self.case, answers).metric for name, answers in self.lines.items()}
        return OutOfFold(
            lines=lines, gains={name: self.task.gain(metric, line) for name, line in lines.items()}
        )

    def messages(
        self, dialogue_for: Callable[[Task], Dialogue], declaration: Any
    ) -> Iterator[tuple[Any, NDArray[np.uint8]]]:
        """Each message of a replay, as the sandbox receives it. The answers are the naive line's."""
        questions = asking_with(self.task, self.case, self.task.lines(self.case)["naive"])
        dialogue = dialogue_for(replace(self.task, ask=lambda case: questions))
        try:
            for message in dialogue.messages(json.loads(json.dumps(declaration))):
                raw = np.frombuffer(bytearray().join(message.blocks), np.uint8)
                yield pickle.loads(pickle.dumps(message.head)), raw
        except InvalidDeclaration as error:
            raise BadInput(str(error)) from None

    def _for_own_questions(self, answers: pl.DataFrame, naive: pl.DataFrame) -> pl.DataFrame:
        """From answers to all of train's labels, or to those of the chosen sessions alone."""
        whole = self.pack.study(self.task.name).labels
        within = whole.filter(pl.col("session").is_in(self.sessions))
        if len(answers) not in (len(whole), len(within)):
            some = "" if self.is_whole else f", of which {len(within):,} are in these sessions"
            raise BadInput(
                f"there are {len(answers):,} answers, and the labels have {len(whole):,} rows{some}; "
                "every row needs an answer, scored or not"
            )
        asked = whole if len(answers) == len(whole) else within
        _require_order(answers, asked)
        answered = _keys(asked).with_row_index("row")
        rows = _keys(self.labels).join(answered, on=["time", "turn"], how="left", maintain_order="left")[
            "row"
        ]
        # What is left is warm-up, where answers are ignored.
        rows = rows.fill_null(pl.Series(len(answers) + np.arange(len(naive))))
        return pl.concat([answers, naive], how="diagonal_relaxed")[rows]


def _require_order(answers: pl.DataFrame, labels: pl.DataFrame) -> None:
    """A join or a sort moves rows unnoticed. It shows where the answers still say what they are about."""
    for name in ("time", "instrument", "contract"):
        if name not in answers or name not in labels:
            continue
        if not answers[name].cast(labels[name].dtype, strict=False).equals(labels[name]):
            raise BadInput(
                f"the answers' column {name!r} differs from the labels'; answers must be in the labels' order"
            )


def _keys(labels: pl.DataFrame) -> pl.DataFrame:
    """A row is known by its time, and its turn among those of that time."""
    return labels.select("time", turn=pl.int_range(pl.len()).over("time"))
