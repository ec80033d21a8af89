"""Taking a season file into the home, and refusing changes once the season is frozen."""

import difflib
from collections.abc import Collection
from pathlib import Path

from assets.markets.registry import get_market
from sigmabench.errors import BadInput, NotFound, Refused
from sigmabench.home import COMMITMENT, DamagedSettings, Home, StoredSeason, blinded
from sigmabench.keys import new_secret
from sigmabench.markets.registry import season_from
from sigmabench.records.files import write_secret, write_text
from sigmabench.records.hashing import canonical
from sigmabench.records.ledger import NO_RUNS, behind_its_season
from sigmabench.records.state import SeasonRecord
from sigmabench.records.store import Store
from sigmabench.records.terms import Terms
from sigmabench.registry import get_task
from sigmabench.season import Season
from sigmabench.season.file import dump_season, load_season
from sigmabench.settings import validated

SECRET_BYTES = 16


def open_season(home: Home, given: str, *, reread: bool = False) -> StoredSeason:
    """A season by its name or its file. With `reread`, a named season's file is read again for changes."""
    if given in home.season_names():
        stored_season = home.season(given)
        # A derived season has no file of its own.
        if reread and stored_season.path.is_file() and not stored_season.season.derived:
            return _register(home, stored_season.path)
        _refuse_earlier_ledger(home, given, stored_season.record(NO_RUNS))
        return stored_season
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
        if get_market(task.market).season_market != season.market:
            raise BadInput(f"{source}: tasks.{name}: is no task of the market {season.market}")
        if why := task.unsuited(season):
            raise BadInput(f"{source}: tasks.{name}: {why}")
        if task.final_window not in season.windows.spans:
            raise BadInput(f"{source}: windows.{task.final_window}: task {task.name} needs this window")
        for kind in sorted(task.reads):
            if not getattr(season.data, kind, None):
                raise BadInput(f"{source}: data.{kind}: task {task.name} needs this data")
        tasks[task.name] = validated(task.settings, settings, source, f"tasks.{name}").model_dump(mode="json")
    for window in season.windows.spans:
        try:
            season.sessions(window)
        except BadInput as error:
            raise BadInput(f"{source}: {error}") from None
    return season.model_copy(update={"tasks": tasks})


def write_placebo(source: StoredSeason, name: str | None) -> Path:
    """The placebo reads the same vendor files, and flips their moves with a secret of its own."""
    name = name or f"{source.name}-placebo"
    values = source.season.model_dump()
    values.update(name=name, twin=None, campaign=None, derived=None)
    values["data"]["secret"] = None
    values["simulation"] = {"world": "placebo", "placebo_of": source.name}
    season = season_from(values, "--name")
    if (path := source.path.with_name(f"{name}.toml")).exists() or name in source.home.season_names():
        raise BadInput(f"{path if path.exists() else f'season {name}'} exists already")
    write_text(path, dump_season(season))
    return path


def narrow_season(path: Path, tasks: Collection[str], **changes: object) -> None:
    """Write a simulator's season file again, with just these tasks and with other settings changed."""
    values = load_season(path).model_dump()
    values |= changes | {"tasks": {task: values["tasks"].get(task, {}) for task in tasks}}
    write_text(path, dump_season(season_from(values, str(path))))


def _register(home: Home, path: Path) -> StoredSeason:
    given = load_season(path)
    if given.derived:
        raise BadInput(f"{path}: derived: only a campaign can derive a season")
    season = resolved(given, str(path))
    # The home itself may have been made beforehand, and be open to all.
    home.folder(season.name).parent.mkdir(mode=0o700, exist_ok=True)
    with home.ledger.lease(settings_lease(season.name)):
        record = SeasonRecord(home.ledger.events(season.name, NO_RUNS))
        _refuse_earlier_ledger(home, season.name, record)
        if record.terms:
            _refuse_changes(record.terms, season, path)
            _keep_frozen(home, record.terms, season, path)
        else:
            _refuse_retired(given, path)
            _keep_draft(home, season, path)
    return home.season(season.name)


def with_all_defaults(stored_season: StoredSeason) -> StoredSeason:
    """A draft that an earlier release stored lacks the newer settings, which its digest must cover."""
    with stored_season.home.ledger.lease(settings_lease(stored_season.name)):
        current = stored_season.home.season(stored_season.name)
        settings = resolved(current.season, str(current.path)).model_dump(mode="json")
        if settings != current.settings and not current.record(NO_RUNS).frozen:
            stored_season.home.keep_season(settings, current.path)
    return stored_season.home.season(stored_season.name)


def settings_lease(season: str) -> str:
    """Held while a season's stored settings are written, and while they are frozen."""
    return f"{season} settings"


def _refuse_earlier_ledger(home: Home, name: str, record: SeasonRecord) -> None:
    """A season of the first release has noted no head, so its artifacts must tell how far it had come."""
    store = Store(home.folder(name) / "artifacts")
    if not record.frozen and any(store.root.glob("*_bundles")):
        raise behind_its_season(name, "has taken entries since its freeze")
    if not record.released and store.find("leaderboard") is not None:
        raise behind_its_season(name, "has been released")


def _refuse_retired(season: Season, path: Path) -> None:
    for name, settings in season.tasks.items():
        for key, why in get_task(name).settings.retired.items():
            if key in settings:
                raise BadInput(f"{path}: tasks.{name}.{key}: this setting is gone, so delete it: {why}")


def _stored(home: Home, name: str) -> StoredSeason | None:
    try:
        return home.season(name)
    except (NotFound, DamagedSettings):
        return None


def _keep_draft(home: Home, season: Season, path: Path) -> None:
    secret, kept = _secret(season, path), home.folder(season.name) / "secret"
    if not kept.exists() or secret not in (None, kept.read_text()):
        write_secret(kept, secret or new_secret().hex())
    stored = _stored(home, season.name)
    if not stored or (resolved(stored.season, str(path)), stored.path) != (season, path):
        home.keep_season(season.model_dump(mode="json"), path)


def _keep_frozen(home: Home, terms: Terms, season: Season, path: Path) -> None:
    """Nothing is written, unless the season file has moved or the stored copy is damaged."""
    # The home has its own copy of the secret, so the vendor's folder may have been put away.
    if season.data.secret and (path.parent / season.data.secret).exists():
        secret = bytes.fromhex(str(_secret(season, path)))
        if blinded(secret, COMMITMENT) != terms.values["secret"]:
            raise Refused(
                f"{path}: season {season.name} is frozen with another secret; give this one a new name"
            )
    stored = _stored(home, season.name)
    if stored and stored.settings == terms.settings:
        if stored.path != path:
            home.keep_season(stored.settings, path)
    else:
        # The ledger keeps tables sorted, but the order of tracks and tasks is the file's.
        settings = terms.settings
        for table in ("tracks", "tasks"):
            settings[table] = {name: settings[table][name] for name in getattr(season, table)}
        home.keep_season(settings, path)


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


def _refuse_changes(terms: Terms, season: Season, path: Path) -> None:
    frozen = resolved(season_from(terms.settings, "the ledger"), "the ledger")
    if frozen != season:
        # The ledger keeps tables sorted, so the file's are put in that order too.
        in_order = season.model_validate_json(canonical(season.model_dump(mode="json")))
        in_order = resolved(in_order, str(path))
        before, after = (dump_season(version).splitlines() for version in (frozen, in_order))
        diff = "\n".join(difflib.unified_diff(before, after, "frozen", str(path), lineterm="", n=2))
        raise Refused(
            f"season {season.name} is frozen. Changed settings are a new season, under a new name.\n{diff}"
        )
