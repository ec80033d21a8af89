from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def _own_turns_and_slots(tmp_path_factory):
    """Each test process stands for a machine of its own, so that none waits for another's sandboxes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGMABENCH_LOCKS", str(tmp_path_factory.mktemp("locks")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    """Real vendor files. Their licences keep them out of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real market files are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def _simulated(tmp_path_factory):
    from tests.support.seasons import Bench, built_once, tiny_simulation

    def build(folder):
        tiny_simulation(Bench(folder).season_file.parent)

    return built_once(tmp_path_factory, "simulated", build)


@pytest.fixture(scope="session")
def _frozen(_simulated, tmp_path_factory):
    from tests.support.seasons import built_once

    def build(folder):
        bench = _simulated.copy(folder)
        bench("season", "freeze", bench.season_file)

    return built_once(tmp_path_factory, "frozen", build)


@pytest.fixture(scope="session")
def _released(_frozen, tmp_path_factory):
    from pipelines.examples_folder import EXAMPLES
    from tests.support.seasons import CLAIM, built_once, write_bundle

    def build(folder):
        bench = _frozen.copy(folder)
        constant = write_bundle(bench.folder / "constant")
        for task, entrant, bundle in (("E1", "<script>", constant), ("H1", "=1+1", EXAMPLES / "H1")):
            run = bench.start(task, entrant)
            bench("submit", run, bundle)
            bench("final", run, 1, *CLAIM)
        for stage in ("close", "score", "release"):
            bench("season", stage, "tiny")

    return built_once(tmp_path_factory, "released", build)


@pytest.fixture
def simulated(_simulated, tmp_path):
    """Vendor files of the season "tiny", with tasks E1 and H1, and no home yet."""
    return _simulated.copy(tmp_path / "bench")


@pytest.fixture
def frozen(_frozen, tmp_path):
    """That season, built and frozen."""
    return _frozen.copy(tmp_path / "bench")


@pytest.fixture
def released(_released, tmp_path):
    """That season, released, with the runs tiny-E1-1 and tiny-H1-1 of one trial and a final each."""
    return _released.copy(tmp_path / "bench")


@pytest.fixture(scope="session")
def pack_of(tmp_path_factory):
    """Takes a task's name, and gives a small simulated pack of that task."""
    from tests.support.packs import packs_by_task

    return packs_by_task(tmp_path_factory)
