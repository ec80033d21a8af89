"""A scorecard in sentences. The pages and the terminal say the same."""

from dataclasses import dataclass
from typing import NamedTuple

from scoring.pages import words
from scoring.run_card import FIRST_RULES, lacks_only_evidence
from sigmabench.failures import explain
from sigmabench.stats.clauses import MISSING_EVIDENCE
from sigmabench.stats.sessions import MIN_SESSIONS
from sigmabench.tasks.presentation import ClauseWords, Presentation
from sigmabench.views.boards import BoardRow
from sigmabench.views.scorecards import ClauseResult, EvaluationCard, Scorecard, ScoredClaim

_RELATIONS = {">": "above", ">=": "at least", "<": "below", "<=": "at most"}
_MOST_DIGITS = 12
# The deflated Sharpe ratio rests on a normal approximation, which needs about so many periods.
_FEW_PERIODS = 30


class VerdictTag(NamedTuple):
    word: str
    tone: str
    """`pass`, `fail`, or nothing where there is no result that counts."""


class ClauseLine(NamedTuple):
    name: str
    sentence: str
    outcome: str
    passed: bool
    guard: bool


def verdict(result: Scorecard | BoardRow) -> VerdictTag:
    if result["state"] in ("disqualified", "failed"):
        return VerdictTag(result["state"], "fail")
    if result["passed"] is None or result.get("twin") or result.get("over_budget"):
        return VerdictTag("not counted" if result["state"] == "completed" else result["state"], "")
    return VerdictTag("pass", "pass") if result["passed"] else VerdictTag("no pass", "fail")


def run_outcome(card: Scorecard, presentation: Presentation) -> str:
    if card["disqualified"]:
        return f"The organizer disqualified this run, so its result does not count: {card['disqualified']}"
    if "status" in card:
        return outcome(card, presentation)
    if card["state"] in ("failed", "cancelled"):
        return f"This run ended without a final: {card['reason']}."
    if not card["bundle"]:
        return "This run has not declared its final."
    if card["released"]:
        return "This run has no result."
    return "The result is sealed until its window is released."


def outcome(card: EvaluationCard, presentation: Presentation) -> str:
    if "failure" in card:
        return f"It failed in the {card['window']} window: {explain(card['failure'])}."
    if card["passed"]:
        return f"In the {card['window']} window it met every condition, and so beat {presentation.beats}."
    names = missed(card, presentation)
    counts = f"{len(names)} of {words.counted(len(card['clauses']), 'condition')}"
    if lacks_only_evidence(card):
        return f"The {card['window']} window gave too little evidence for {counts}: {'; '.join(names)}."
    return f"In the {card['window']} window it missed {counts}: {'; '.join(names)}."


def missed(card: EvaluationCard, presentation: Presentation) -> list[str]:
    return [line.name for line in clause_lines(card, presentation) if not line.passed]


def notices(card: Scorecard) -> list[str]:
    found = [f"This result was changed by {words.amendment(each)}" for each in card["amendments"]]
    if card["over_budget"]:
        found.append("The agent used more tokens than its track allows, so the run is on no leaderboard.")
    if card["twin"]:
        found.append(
            "This run was secretly given the null twin, a world without the planted edges. "
            "It counts for claims, and not for ranks or passes."
        )
    if card.get("provisional"):
        found.append("Provisional: the window holds too few days so far for a lasting verdict.")
    return found


def baseline(card: EvaluationCard) -> str:
    """What the effect is a gain over."""
    return "the textbook" if "textbook" in card.get("lines", {}) else "staying flat"


def effect(card: EvaluationCard) -> str:
    if card["effect"] is None:
        return f"Its gain over {baseline(card)} could not be measured."
    interval = (
        f", with a 95 % interval of {words.interval(ends)}" if (ends := card["effect_interval"]) else ""
    )
    size = f"{words.signed(card['effect'])} {card['unit']}"
    return f"Its effect, the gain over {baseline(card)}, is {size}{interval}."


def figures(card: EvaluationCard, presentation: Presentation) -> list[str]:
    """Of a completed evaluation."""
    better, sharpe = "higher" if card["higher_is_better"] else "lower", card["sharpe"]
    lines = ", ".join(f"{name} {words.number(value)}" for name, value in card["lines"].items())
    found = [
        f"Its {card['metric_name']} is {words.number(card['metric'])}, and {better} is better ({lines}).",
        effect(card),
    ]
    if card["score"] is not None:
        found.append(
            f"Its score is {words.percent(card['score'])}, from 0 % at naive to 100 % at the oracle."
        )
    # No trial is spent on train, so there is nothing to deflate by.
    if sharpe["deflated_sharpe"] is not None and card["window"] != "train":
        ratio, deflated = words.number(sharpe["sharpe"]), words.percent(sharpe["deflated_sharpe"])
        found += [
            f"The Sharpe ratio of its {presentation.gains.name} is {ratio} per {sharpe['period']}.",
            f"Its deflated Sharpe ratio is {deflated}: the {deflation(card)}.",
        ]
    if presentation.figures:
        found += ["", *(f"{name}: {text}" for name, text in presentation.figures(card["details"]).items())]
    return found


def deflation(card: EvaluationCard) -> str:
    """What the deflated Sharpe ratio says."""
    sharpe = card["sharpe"]
    trials = words.counted(sharpe["n_trials"], "trial")
    text = f"confidence that its gains beat the best of {trials} without skill"
    if sharpe["n_obs"] < _FEW_PERIODS:
        text += f", which {words.counted(sharpe['n_obs'], sharpe['period'])} can overstate"
    return text


def clause_lines(card: EvaluationCard, presentation: Presentation) -> list[ClauseLine]:
    return [_clause_line(clause, card, presentation) for clause in card.get("clauses", ())]


def _clause_line(clause: ClauseResult, card: EvaluationCard, presentation: Presentation) -> ClauseLine:
    usual = f"It is {{observed}}; {_RELATIONS[clause['relation']]} {{needed}} is needed."
    name, template = ClauseWords(words.label(clause["name"]), usual)
    # The guards of the first rules had some of today's names, and measured something else.
    if not (clause["guard"] and card["rules"] == FIRST_RULES):
        name, template = presentation.clauses.get(clause["name"], (name, template))
    observed, needed = clause["observed"], clause["threshold"]
    if clause["reason"] == MISSING_EVIDENCE or observed is None or needed is None:
        sentence = (
            f"Not met: it takes {MIN_SESSIONS} sessions or more, and results that vary, to measure this."
        )
        return ClauseLine(name, sentence, "no evidence", False, clause["guard"])
    # A near miss must not be rounded until it reads as the threshold itself.
    digits = next(
        (n for n in range(3, _MOST_DIGITS) if observed == needed or f"{observed:.{n}g}" != f"{needed:.{n}g}"),
        _MOST_DIGITS,
    )
    sentence = template.format(
        observed=_Figure(observed, digits),
        needed=_Figure(needed, digits),
        are="is" if needed == 1 else "are",
        unit=card["unit"],
        contracts=len(card["contracts"]),
    )
    return ClauseLine(
        name, sentence, "met" if clause["passed"] else "not met", clause["passed"], clause["guard"]
    )


@dataclass(frozen=True)
class _Figure:
    value: float
    digits: int

    def __format__(self, style: str) -> str:
        if style == "%":
            return f"{words.threshold(100 * self.value, self.digits)} %"
        return words.threshold(self.value, self.digits)


def claim(claim: ScoredClaim) -> str:
    if claim["interval"] is None:
        return "The entrant made no claim."
    text = f"The entrant claimed {'an edge' if claim['edge'] else 'no edge'}"
    if claim.get("false_alarm"):
        text += ", which is a false alarm"
    elif claim.get("detection") is not None:
        text += ", and one was planted" if claim["detection"] else ", though one was planted"
    text += (
        f". It expected an effect of {words.signed(claim['effect'])} ({words.interval(claim['interval'])})."
    )
    if claim.get("covered") is None:
        return text
    if claim["realised"] is None:
        return f"{text} The final failed, which counts as a miss."
    return f"{text} The outcome lies {'inside' if claim['covered'] else 'outside'} that interval."


def replication(card: Scorecard) -> tuple[str, str] | None:
    """Whether validation and the hidden window both pass: the answer in a word, and why."""
    validation = card["validation"]
    if not card["replication"] or not validation or card["disqualified"]:
        return None
    if card["replication"]["replicates"]:
        return "yes", f"it passes in both validation and {card['window']}"
    if not card["passed"]:
        return "no", f"it does not pass in {card['window']}"
    if lacks_only_evidence(validation):
        return "not known", "validation gave too little evidence to judge"
    return "no", "it does not pass in validation"
