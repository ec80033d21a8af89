"""What all pages share: the templates, the static files and the plots."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from scoring.pages import sentences, words
from scoring.pages.plots import Plots
from sigmabench.records.hashing import hash_value
from sigmabench.season import Season

_FILTERS = (
    *("number", "signed", "percent", "interval", "threshold", "relation", "needs", "rate", "counted"),
    *("in_words", "measure", "label", "capitalised", "amendment", "about_window", "about_track"),
)


def _with_code(text: str) -> Markup:
    """Set what stands between backticks as code."""
    pieces = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else escape(p) for i, p in pieces)


def environment(*loaders: jinja2.BaseLoader) -> jinja2.Environment:
    """These templates with their filters, and those of any further `loaders`."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders, jinja2.PackageLoader(__package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {name: getattr(words, name) for name in _FILTERS}
    templates.filters |= {"code": _with_code, "hash": hash_value}
    templates.globals |= {"StripScale": words.StripScale, "sentences": sentences}
    return templates


class PageSet:
    """A set of pages in the making. `label` says what the data is, and `menu` maps titles to paths."""

    def __init__(self, name: str, label: str, menu: Mapping[str, str], **everywhere: Any) -> None:
        self.plots = Plots(label)
        self.texts = {
            f"static/{file.name}": file.read_text(encoding="utf-8")
            for file in (files(__package__) / "static").iterdir()
        }
        self._templates = environment()
        self._templates.globals |= {"season": name, "data": label, "menu": menu, **everywhere}

    def add(self, path: str, template: str, **values: Any) -> None:
        top = "../" * path.count("/")
        self.texts[path] = self._templates.get_template(template).render(path=path, top=top, **values)

    @property
    def files(self) -> dict[str, str | Callable[[], str]]:
        return {**self.plots.wanted, **self.texts}


class Pages(PageSet):
    """A season's pages."""

    def __init__(self, season: Season, menu: Mapping[str, str], **everywhere: Any) -> None:
        # Only these: the season's other settings tell a planted world from a null one.
        about = words.about_data(season)
        super().__init__(
            season.name, season.label, menu, market=season.market, about_data=about, **everywhere
        )
        self.season = season
