"""Taking a season file into the home, and refusing changes once the season is frozen."""

import difflib
from pathlib import Path

from scoring.tasks import get_task
from sigmabench.errors import BadInput, Refused
from sigmabench.home import Home, OpenSeason
from sigmabench.keys import new_secret
from sigmabench.market.calendar import Calendar
from sigmabench.records.files import write_secret, write_text
from sigmabench.records.hashing import canonical
from sigmabench.records.runs import Record
from sigmabench.season import Season, dump_season, load_season
from sigmabench.settings import validated

SECRET_BYTES = 16


def open_season(home: Home, given: str, *, reread: bool = False) -> OpenSeason:
    """A season by its name or its file. With `reread`, a named season's file is read again for changes."""
    if given in home.season_names():
        opened = home.season(given)
        return _register(home, opened.path) if reread and opened.path.is_file() else opened
    path = Path(given).expanduser()
    if path.is_dir():
        path /= "season.toml"
    return _register(home, path.resolve()) if path.exists() or path.suffix else home.season(given)


def resolved(season: Season, source: str) -> Season:
    """The season with each task's defaults filled in, so that the frozen digest covers them."""
    tasks = {}
    for name, settings in season.tasks.items():
        try:
            task = get_task(name)
        except BadInput as error:
            raise BadInput(f"{source}: tasks.{name}: {error}") from None
        if task.name in tasks:
            raise BadInput(f"{source}: tasks.{name}: {task.name} appears twice")
        if task.final_window not in season.windows.spans:
            raise BadInput(f"{source}: windows.{task.final_window}: task {task.name} needs this window")
        for kind in sorted(task.reads):
            if not getattr(season.data, kind):
                raise BadInput(f"{source}: data.{kind}: task {task.name} needs this data")
        tasks[task.name] = validated(task.settings, settings, source, f"tasks.{name}").model_dump(mode="json")
    for window in season.windows.spans:
        try:
            Calendar(season).sessions(window)
        except BadInput as error:
            raise BadInput(f"{source}: {error}") from None
    return season.model_copy(update={"tasks": tasks})


def write_placebo(source: OpenSeason, name: str | None) -> Path:
    """The placebo reads the same vendor files, and flips their moves with a secret of its own."""
    name = name or f"{source.name}-placebo"
    values = source.season.model_dump()
    values.update(name=name, twin=None)
    values["data"]["secret"] = None
    values["simulation"] = {"world": "placebo", "placebo_of": source.name}
    season = validated(Season, values, "--name")
    if (path := source.path.with_name(f"{name}.toml")).exists() or name in source.home.season_names():
        raise BadInput(f"{path if path.exists() else f'season {name}'} exists already")
    write_text(path, dump_season(season))
    return path


def _register(home: Home, path: Path) -> OpenSeason:
    season = resolved(load_season(path), str(path))
    secret, kept = _secret(season, path), home.folder(season.name) / "secret"
    # The home itself may have been made beforehand, and be open to all.
    home.folder(season.name).parent.mkdir(mode=0o700, exist_ok=True)
    with home.ledger.writing(season.name) as chain:
        if frozen := Record(chain.events("")).frozen:
            _refuse_changes(
                resolved(Season.model_validate(frozen["terms"]["settings"]), "the ledger"), season, path
            )
            if secret not in (None, kept.read_text()):
                raise Refused(
                    f"{path}: season {season.name} is frozen with another secret; give this one a new name"
                )
        elif secret or not kept.exists():
            write_secret(kept, secret or new_secret().hex())
        known = season.name in home.season_names() and home.season(season.name)
        if not known or (known.season, known.path) != (season, path):
            home.keep_season(season, path)
    return home.season(season.name)


def _secret(season: Season, path: Path) -> str | None:
    if not season.data.secret:
        return None
    file = path.parent / season.data.secret
    try:
        secret = bytes.fromhex(file.read_text().strip())
    except OSError as error:
        raise BadInput(f"{path}: data.secret: {file}: {error.strerror}") from None
    except ValueError:
        secret = b""
    if len(secret) < SECRET_BYTES:
        raise BadInput(f"{path}: data.secret: {file} must hold at least {2 * SECRET_BYTES} hex digits")
    return secret.hex()


def _refuse_changes(frozen: Season, season: Season, path: Path) -> None:
    if frozen != season:
        # The ledger keeps tables sorted, so the file's are put in that order too.
        in_order = Season.model_validate_json(canonical(season.model_dump(mode="json")))
        in_order = resolved(in_order, str(path))
        before, after = (dump_season(version).splitlines() for version in (frozen, in_order))
        diff = "\n".join(difflib.unified_diff(before, after, "frozen", str(path), lineterm="", n=2))
        raise Refused(
            f"season {season.name} is frozen. Changed settings are a new season, under a new name.\n{diff}"
        )
