"""What a task of any market is written with. `sigmabench.tasks.fx` adds what an FX task needs.

A task is trusted code: it runs outside the sandbox, and reads the hidden windows.
"""

from sigmabench.protocol import InvalidAnswer, Question, Questions
from sigmabench.records.store import Parts
from sigmabench.settings import Settings
from sigmabench.stats import Clause
from sigmabench.tasks.answers import listed, number, numbers, probabilities
from sigmabench.tasks.luck import Lineup, Power, ScriptedStrategy, SecondNull, Testbed, lineup_in
from sigmabench.tasks.presentation import ClauseWords, Gains, Plot, Presentation
from sigmabench.tasks.task import Case, Judgement, Task, Tested

__all__ = [
    "Case",
    "Clause",
    "ClauseWords",
    "Gains",
    "InvalidAnswer",
    "Judgement",
    "Lineup",
    "Parts",
    "Plot",
    "Power",
    "Presentation",
    "Question",
    "Questions",
    "ScriptedStrategy",
    "SecondNull",
    "Settings",
    "Task",
    "Testbed",
    "Tested",
    "lineup_in",
    "listed",
    "number",
    "numbers",
    "probabilities",
]
