"""A transcript as HTML: part of a page that links `transcript.css` and `transcript.js`, or a whole file."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from sigmabench.season.sessions import iso_time
from sigmabench.transcripts import Transcript
from sigmabench.transcripts.turns import overview, turns_of


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["time"] = iso_time
    return templates


def transcript_html(transcript: Transcript, *, last: int | None = None) -> Markup:
    """The figures, a search box and the turns: all of them, or the `last` ones."""
    turns = turns_of(transcript)
    shown = turns[-last:] if last else turns
    template = _templates().get_template("transcript_turns.html")
    return Markup(
        template.render(figures=overview(transcript), turns=shown, left_out=len(turns) - len(shown))
    )


def transcript_file(transcript: Transcript) -> str:
    """A page that needs no other file."""
    static = files(__package__) / "static"
    style = "".join((static / name).read_text(encoding="utf-8") for name in ("site.css", "transcript.css"))
    script = (static / "transcript.js").read_text(encoding="utf-8")
    template = _templates().get_template("transcript_file.html")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    body = transcript_html(transcript)
    return template.render(
        transcript=transcript, body=body, style=Markup(style), script=Markup(script), script_hash=digest
    )
