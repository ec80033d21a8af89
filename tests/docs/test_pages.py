"""No command of the manual goes without a test, and all that a page points at exists."""

import importlib
import re
from pathlib import Path

import pytest

from tests.docs.examples import PAGES, PROGRAM, code_of, commands_in, examples_of, subcommand
from tests.docs.following import FOLLOWED
from tests.docs.test_operating import BUILD_IMAGE, OTHER_COMMANDS
from tests.support.paths import ROOT

each_page = pytest.mark.parametrize("name", PAGES)


@each_page
def test_a_test_runs_every_example(name):
    for module in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"tests.docs.{module.stem}")
    assert name in FOLLOWED or not examples_of(name), (
        f"give the page a test that is marked @follows({name!r})"
    )
    for language, text in code_of(name):
        if language not in ("sh", "python", "inline"):
            assert not any(map(PROGRAM.match, text.splitlines())), f"only a sh block is run: {text}"


def test_every_command_of_the_reference_is_run():
    written = {text for name in PAGES for _, text in examples_of(name)}
    run = {
        subcommand(text)[0]
        for text in (*written, *OTHER_COMMANDS, BUILD_IMAGE)
        if text.startswith("sigmabench ")
    }
    assert run == set(re.findall(r"(?m)^## (.*)", PAGES["reference/commands.md"].read_text()))


@each_page
def test_commands_have_the_options_that_a_page_gives_them(name):
    inline = [text for language, text in code_of(name) if language == "inline"]
    for text in (*inline, *(text for _, text in examples_of(name) if text.startswith("sigmabench "))):
        found = subcommand(text)
        assert found or not text.startswith("sigmabench "), text
        if found:
            _, command, words = found
            known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
            assert {word for word in words if re.fullmatch(r"--[\w-]+", word)} <= known, text


@each_page
def test_links_and_paths_lead_somewhere(name):
    page = PAGES[name]
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
    folders = "assets|benchmarks|examples|pipelines|sandbox|scoring|sigmabench|tests"
    for path in re.findall(rf"`((?:{folders})/[\w/]+\.\w+)`", page.read_text()):
        assert (ROOT / path).exists(), path


def test_a_block_is_cut_into_whole_commands():
    block = "one # it's\n\ntwo \"a\nb\"\ncat <<'END'\nit's\nEND\nfour \\\n  more\n"
    assert list(commands_in(block)) == ["one", 'two "a\nb"', "cat <<'END'\nit's\nEND", "four \\\n  more"]
