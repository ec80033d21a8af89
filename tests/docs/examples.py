"""The commands and the Python examples that the manual's pages hold."""

import re
import shlex
from typing import NamedTuple

import click

from pipelines.cli.main import main
from tests.support.paths import ROOT

_FILES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = {path.relative_to(ROOT).as_posix().removeprefix("docs/"): path for path in _FILES}
PROGRAM = re.compile(
    r"(\$ )?((sigmabench|make|pytest|python|pip|npm|docker|apt-get|curl|export) \S|\.ci/|[A-Z_]+=\$)"
)
_CODE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$|`([^`]+)`")


class Example(NamedTuple):
    language: str
    text: str


def code_of(page):
    """Each block as its language and text. Code within a sentence has the language `inline`."""
    for language, block, inline in _CODE.findall(re.sub(r"<!--.*?-->", "", PAGES[page].read_text())):
        yield Example("inline", " ".join(inline.split())) if inline else Example(language, block)


def _is_whole(text):
    if opened := re.search(r"<<'(\w+)'", text):
        return text.endswith(f"\n{opened[1]}\n")
    try:
        shlex.split(text, comments=True)
    except ValueError:
        return False
    return not text.endswith("\\\n")


def commands_in(block):
    text = ""
    for line in block.splitlines(keepends=True):
        if _is_whole(text := text + line):
            if text.strip():
                yield text.strip() if "\n" in text.strip() else re.sub(r"\s+# .*", "", text).strip()
            text = ""
    assert not text, f"a command does not end: {text}"


def subcommand(text):
    """The name of the command of `sigmabench` that a text starts with, the command, and the other words."""
    words, names, command = text.removeprefix("sigmabench ").split(), [], main
    while isinstance(command, click.Group) and words:
        if not (command := command.get_command(click.Context(command), words[0])):
            return None
        names.append(words.pop(0))
    return None if isinstance(command, click.Group) else (" ".join(names), command, words)


def _only_names(text):
    """Such as `sigmabench serve` in a sentence, or a usage line of the reference."""
    found = text.startswith("sigmabench ") and subcommand(text)
    return bool(found) and (all(word.startswith("--") for word in found[2]) or "[OPTIONS]" in found[2])


def examples_of(page):
    """What a reader would run, in the page's order."""
    found = []
    for language, text in code_of(page):
        if language == "sh":
            found += [Example("sh", command) for command in commands_in(text)]
        elif language == "python":
            found.append(Example("python", text))
        elif language == "inline" and PROGRAM.match(text) and not _only_names(text):
            found.append(Example("sh", text))
    return found


def first_commands(page):
    """The words of each command in the page's first block, without the program's name."""
    block = next(text for language, text in code_of(page) if language == "sh")
    return [shlex.split(command)[1:] for command in commands_in(block)]
