"""A campaign's simulated worlds. Each is a season of its own, with a secret of its own."""

import shutil
from pathlib import Path

from assets.markets.registry import get_market
from pipelines.progress import Progress
from pipelines.service.campaigns.file import Campaign
from pipelines.service.campaigns.plan import CampaignWorld, worlds_of
from pipelines.service.campaigns.terms import campaign_folder, keep_terms, market_of, tracks_of
from pipelines.service.seasons.lifecycle import freeze
from pipelines.service.seasons.registry import narrow_season, open_season
from pipelines.workers import in_workers
from sigmabench.errors import Refused
from sigmabench.home import Home
from sigmabench.keys import derive, new_secret
from sigmabench.records.ledger import NO_RUNS


def make_worlds(home: Home, campaign: Campaign, progress: Progress) -> None:
    """Simulate, build and freeze those that are missing."""
    if not campaign.worlds:
        return
    made = {world.number: seasons[0] for world in worlds_of(home, campaign) if (seasons := world.seasons())}
    missing = [number for number in range(1, campaign.world_count + 1) if number not in made]
    # An agent can see its world's number, so chance decides which are null.
    secret = _seed_bytes(campaign.worlds.seed) or new_secret()
    shuffled = sorted(missing, key=lambda number: derive(secret, "null", number))
    have = sum(each.season.simulation.world == "null" for each in made.values() if each.season.simulation)
    null = shuffled[: max(0, campaign.worlds.null_count - have)]
    with progress.stage("worlds", len(missing)):
        for name in in_workers(_make_world, [(home.root, campaign, n, n in null) for n in missing]):
            progress.advance(name)


def _seed_bytes(seed: int | None) -> bytes | None:
    return None if seed is None else str(seed).encode()


def _make_world(root: Path, campaign: Campaign, number: int, null: bool) -> str:
    home, worlds = Home(root), campaign.worlds
    assert worlds
    name = CampaignWorld(home, campaign, number).season_name(1)
    folder = campaign_folder(home, campaign) / name
    if home.ledger.events(name, NO_RUNS):
        raise Refused(
            f"the ledger has a season {name} that is not whole; `sigmabench season build {folder}` mends it"
        )
    # What a kill has left is of no use, as no run has seen it.
    shutil.rmtree(folder, ignore_errors=True)
    secret = _seed_bytes(worlds.seed)
    path = get_market(market_of(campaign, worlds)).simulate(
        folder,
        seed=int.from_bytes(derive(secret, "world", number)[:7]) if secret else None,
        size=worlds.size,
        world="null" if null else worlds.world,
        sessions=worlds.sessions,
    )
    tracks = {name: track.model_dump() for name, track in tracks_of(campaign.budget).items()}
    narrow_season(path, campaign.tasks, name=name, campaign=campaign.name, tracks=tracks)
    stored_season = open_season(home, str(path))
    keep_terms(home, campaign)
    freeze(stored_season)
    return name
