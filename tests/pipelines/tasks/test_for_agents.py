import grimp

from pipelines.service.tasks.for_agents import task_mounts


def test_no_module_that_only_scripted_strategies_use_reaches_an_agent():
    graph = grimp.build_graph("scoring", cache_dir=None)
    with task_mounts("H3") as mounts:
        (package,) = (path for path in mounts.values() if path.name == "scoring")
        files = [path.relative_to(package.parent) for path in package.rglob("*.py")]
    shown = {".".join(file.with_suffix("").parts) for file in files} & graph.modules
    assert "scoring.fx.tasks.h3.task" in shown
    for module in shown:
        users = graph.find_modules_that_directly_import(module)
        if module.startswith(("scoring.fx", "scoring.stocks", "scoring.synthetic")) and users:
            assert users & shown or module.endswith(".task"), module
