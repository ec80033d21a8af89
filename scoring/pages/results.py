"""The pages of results as files of a static site."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scoring.pages import calibration, table
from scoring.pages.boards import SeasonPage
from scoring.pages.layout import Pages
from scoring.pages.plots import Plots
from scoring.pages.scorecard import ScorecardPage
from scoring.pages.transcript import transcript_html
from sigmabench.tasks.presentation import Plot
from sigmabench.transcripts import Transcript
from sigmabench.views.scorecards import Scorecard


@dataclass(frozen=True)
class FileLinks:
    """Where the templates' links lead. A server passes an object with the same methods."""

    top: str
    plots: Plots

    def task(self, name: str) -> str:
        return f"{self.top}tasks/{name}.html"

    def run(self, run: str) -> str:
        return f"{self.top}runs/{run}.html"

    def plot(self, run: str, plot: Plot) -> str:
        return self.top + self.plots.of(plot)

    def page(self, name: str) -> str | None:
        return self.top + {"calibration": calibration.PATH, "csv": table.PATH}[name]


def add_results(
    pages: Pages,
    season: SeasonPage,
    run_page: Callable[[Scorecard], ScorecardPage],
    transcripts: Mapping[str, Transcript] | None = None,
) -> None:
    """`transcripts` are those to publish, by run."""
    shown: dict[str, object]
    from_top, from_folder = FileLinks("", pages.plots), FileLinks("../", pages.plots)
    pages.add("index.html", "index.html", page=season, links=from_top)
    for task in season.tasks:
        pages.add(from_top.task(task.task.name), "board.html", page=task, links=from_folder)
        for card in task.cards if task.released else ():
            transcript = (transcripts or {}).get(run := card["run"])
            if transcript:
                shown = {"run": run, "entrant": card["entrant"], "turns": transcript_html(transcript)}
                pages.add(f"transcripts/{run}.html", "published_transcript.html", links=from_folder, **shown)
            shown = {"page": run_page(card), "has_transcript": bool(transcript)}
            pages.add(from_top.run(run), "scorecard.html", links=from_folder, **shown)
    pages.texts[table.PATH] = table.leaderboard_csv(season.tasks)


def tried_files(path: str, page: ScorecardPage) -> dict[str, str]:
    """The page of a try on train at `path`, which has no folder in it, with its styles and plots."""
    pages = Pages(page.season, {})
    pages.add(path, "tried.html", page=page, links=FileLinks("", pages.plots))
    return {name: text if isinstance(text, str) else text() for name, text in pages.files.items()}
