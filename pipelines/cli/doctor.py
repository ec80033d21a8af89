"""`doctor` and `build-image`: what isolation is in force, and how to get it."""

import click

from pipelines.cli.common import Output, command, printable, show


@click.command()
@command
def doctor() -> Output:
    """Try both sandboxes and the coding agents. Say what is in force, and how to mend what does not work."""
    from sandbox.agent.programs import PROGRAMS
    from sandbox.checkup import checkup

    report = checkup()
    programs = {name: program.checkup(report["in_force"]) for name, program in PROGRAMS.items()}

    def describe() -> None:
        show({"in_force": report["in_force"] or "none, so no bundle can run"})
        for found in report["sandboxes"]:
            click.echo(f"\n{found['sandbox']}: {'works' if found['works'] else 'cannot be used'}")
            for name, holds in found["checks"].items():
                click.echo(f"  {'ok    ' if holds else 'FAILED'}  {name}")
            for key in ("python", "problem", "mend"):
                if found[key]:
                    click.echo(f"  {key}: {printable(found[key])}")
        for name, program in programs.items():
            works = f"{program['title']} {program['version']} runs in the sandbox"
            click.echo(f"\nharness {name}: {printable(program['problem'] or works)}")

    # Only a job that asks for a coding agent needs one, so none decides whether the machine is healthy.
    return Output({**report, "harnesses": programs}, describe, failed=not report["healthy"])


@click.command("build-image")
@click.option("--base", help="A Debian image with Python 3.11 or later, instead of the official one.")
@click.option("--network", help="The Docker network on which packages are fetched, such as host.")
@click.option("--again", is_flag=True, help="Build even if the engine has the image.")
@command
def build_image(base: str | None, network: str | None, again: bool) -> dict[str, object]:
    """Build the image of the Docker sandbox."""
    from sandbox import image
    from sandbox.runtime import image_name

    built = image.build_image(
        base=base, network=network, again=again, progress=lambda text: click.echo(text, nl=False, err=True)
    )
    return {"image": image_name(), "built": built}
