"""The strategy without skill of S4."""

import numpy as np
from numpy.typing import NDArray

from scoring.synthetic.luck import equal_rivals
from scoring.synthetic.s4.task import TASK
from sigmabench.tasks import Case, Parts


def _dealt(case: Case, marked: NDArray[np.bool_]) -> Parts:
    models, textbook = case.baselines["models"], {}
    for name, parts in models["textbook"].items():
        textbook[name] = [models["oracle"][name][n] if marked[n] else part for n, part in enumerate(parts)]
    return {"models": models | {"textbook": textbook}}


LINEUP = equal_rivals(TASK, _dealt)
