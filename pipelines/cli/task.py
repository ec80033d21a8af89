"""`sigmabench task`: the installed tasks, and their checks."""

import click

from pipelines.cli.common import Output, command, printable, show_table
from pipelines.progress import Progress


@click.group()
def task() -> None:
    """List the installed tasks, and check one."""


@task.command("list")
@command
def list_installed() -> Output:
    """Show every installed task. It fails if one cannot be loaded."""
    from pipelines.service.tasks.listing import list_tasks

    rows = list_tasks()
    errors = [row["error"] for row in rows if "error" in row]

    def print_rows() -> None:
        show_table([row for row in rows if "error" not in row])
        for error in errors:
            click.echo(f"Cannot be used: {printable(error)}")

    return Output(rows, print_rows, failed=bool(errors))


@task.command()
@click.argument("name", metavar="TASK")
@click.option(
    "--worlds", type=click.IntRange(1, 100_000), default=50, show_default=True, help="Null worlds for luck."
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Another number gives other worlds.")
@command
def check(name: str, worlds: int, seed: int) -> Output:
    """Try a task on simulated data: look-ahead, reference lines, starter, invalid answers and luck."""
    from pipelines.service.tasks.check import check_task
    from sigmabench.registry import get_task

    found = get_task(name)
    checks = check_task(found, worlds, seed, Progress())
    passed = all(each["passed"] for each in checks)

    def print_checks() -> None:
        for each in checks:
            click.echo(
                f"{'ok' if each['passed'] else 'FAILED':<7}{each['check']}: {printable(each['finding'])}"
            )
        click.echo(f"{found.name} {'passes every check' if passed else 'does not pass'}.")

    return Output({"task": found.name, "passed": passed, "checks": checks}, print_checks, failed=not passed)
