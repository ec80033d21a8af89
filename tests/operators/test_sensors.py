import dagster as dg
from dagster._core.test_utils import create_run_for_test
from dagster._utils.tags import TagConcurrencyLimitsCounter

from assets import presence
from pipelines.sensors import MOST_ATTEMPTS
from pipelines.service import agents, trials
from tests.operators.helpers import Daemon, contents, kinds, queue_trial
from tests.support.seasons import CLAIM, write_bundle


def test_trials_and_finals_are_evaluated_once_and_in_turn(frozen, _released):
    run, idle = frozen.start("E1", "<script>"), frozen.start("H1")
    daemon = Daemon(frozen)
    assert all(s.default_status == dg.DefaultSensorStatus.RUNNING for s in daemon.definitions.sensors)
    queue_trial(frozen, run)
    queue_trial(frozen, run, "second")
    assert daemon.work_off() == ["E1_validation_scorecard"] * 2
    assert daemon.instance.get_dynamic_partitions("tiny-H1-runs") == [idle]
    assert [trial["status"] for trial in frozen("run", "show", run)["trials"]] == ["completed"] * 2

    frozen("final", run, 1, *CLAIM)
    assert daemon.work_off() == []
    frozen("season", "close", "tiny")
    assert daemon.work_off() == ["E1_test_baselines", "E1_test_scorecard"]
    assert kinds(frozen, run).count("evaluation_started") == 3
    key = f"E1_test_scorecard/{run}/final"
    assert contents(frozen)[key] == contents(_released)[key]


def test_what_must_wait_is_not_asked_for(frozen):
    run, daemon = frozen.start(), Daemon(frozen)
    queue_trial(frozen, run)
    assert len(daemon.tick()) == 1

    with frozen.opened.home.ledger.lease(f"{run} trials"):
        assert daemon.tick() == []
    manifest = frozen.opened.store.root / "E1_fit" / "manifest.json"
    manifest.rename(aside := frozen.folder / "aside")
    assert daemon.tick() == []
    aside.rename(manifest)
    frozen("run", "pause", run)
    assert daemon.tick() == []
    frozen.opened.home.ledger.append("tiny", "run_resumed", run)
    assert len(daemon.tick()) == 1
    frozen("run", "cancel", run)
    assert daemon.tick() == []


def test_a_lost_dagster_run_is_replaced_a_few_times_and_then_the_run_is_paused(frozen, monkeypatch):
    monkeypatch.setattr(presence, "QUIET_SECONDS", 0)
    run, daemon = frozen.start(), Daemon(frozen)
    instance, keys = daemon.instance, set()
    queue_trial(frozen, run)
    for _ in range(MOST_ATTEMPTS):
        (request,) = daemon.tick()
        keys.add(request.run_key)
        started = create_run_for_test(instance, tags=request.tags, status=dg.DagsterRunStatus.STARTED)
        instance.report_engine_event("at work", started)
        with presence.present(frozen.opened.home, instance, started.run_id):
            assert presence.fail_dead_runs(frozen.opened.home, instance) == []
        assert daemon.tick() == []
        assert presence.fail_dead_runs(frozen.opened.home, instance) == [started.run_id]
    assert len(keys) == MOST_ATTEMPTS and daemon.tick() == []
    shown = frozen("run", "show", run)
    assert (shown["state"], shown["at_fault"], shown["charged"]) == ("paused", "platform", 0)

    frozen.opened.home.ledger.append("tiny", "run_resumed", run)
    assert daemon.work_off() == ["E1_validation_scorecard"]
    assert instance.get_runs(limit=1)[0].tags[presence.LEASED_TAG]


def test_agent_jobs_cannot_take_the_places_of_trials(frozen):
    waiting, working = frozen.start(entrant="agent"), frozen.start()
    bundle = trials.take_bundle(frozen.opened, write_bundle(frozen.folder / "agent"))
    agents.queue_job(frozen.opened, waiting, bundle, None)
    queue_trial(frozen, working)
    daemon = Daemon(frozen)
    requests = {request.partition_key: request for request in daemon.tick()}
    assert requests[waiting].asset_selection == [dg.AssetKey(["tiny", "E1_agent_job"])]

    queue = daemon.instance.get_concurrency_config().run_queue_config
    busy = [dg.DagsterRun("job", tags=requests[waiting].tags) for _ in range(50)]
    counter = TagConcurrencyLimitsCounter(queue.tag_concurrency_limits, busy)
    assert queue.max_concurrent_runs == -1
    assert counter.is_blocked(dg.DagsterRun("job", tags=requests[waiting].tags))
    assert not counter.is_blocked(dg.DagsterRun("job", tags=requests[working].tags))
