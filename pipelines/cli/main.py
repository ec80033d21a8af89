"""The root of the `sigmabench` command."""

import atexit
import gc
import os
from importlib import import_module
from pathlib import Path

import click

# Each command, by its module in this package and its name there.
COMMANDS = {
    "account": "accounts:group",
    "agent": "agent:group",
    "audit": "audit:group",
    "backfill": "operate:backfill",
    "build-image": "doctor:build_image",
    "calibrate": "calibrate:calibrate",
    "campaign": "campaign:group",
    "data": "data:data",
    "demo": "demo:demo",
    "disqualify": "operate:disqualify",
    "doctor": "doctor:doctor",
    "final": "runs:final",
    "init": "authoring:init",
    "invite": "accounts:invite",
    "key": "accounts:key_group",
    "leaderboard": "results:leaderboard",
    "login": "login:login",
    "logout": "login:logout",
    "model": "model:group",
    "public": "accounts:public",
    "rescore": "operate:rescore",
    "result": "runs:download_result",
    "run": "runs:group",
    "scorecard": "results:scorecard",
    "season": "operate:season_group",
    "serve": "serve:serve",
    "simulate": "simulate:simulate",
    "site": "results:site",
    "sql": "results:sql",
    "stats": "stats:stats",
    "submit": "runs:submit",
    "task": "task:task",
    "try": "authoring:try_bundle",
    "ui": "serve:ui",
    "worker": "serve:worker",
}


class _Root(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a misspelt name, click suggests the nearest of those that have been added.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            module, _, attribute = COMMANDS[name].partition(":")
            self.add_command(getattr(import_module(f"pipelines.cli.{module}"), attribute))
        return super().get_command(ctx, cmd_name)


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--home", type=click.Path(path_type=Path), help="The home folder [SIGMABENCH_HOME].")
@click.version_option(package_name="sigmabench")
def main(home: Path | None) -> None:
    """Tell a real edge in a market from luck.

    Exit codes: 0 done, 1 the submission or the check failed, 2 bad input, 3 platform fault.
    """
    # Imports leave a million objects that are never garbage. Looking through them took a fifth of a trial.
    # A quick command ends before the first look.
    gc.set_threshold(300_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    atexit.register(gc.freeze)
    # polars would hand large buffers back to the system at once, and pay for their pages again.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:10000,oversize_threshold:0")
    # pydantic would read the metadata of every installed package, in search of plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
