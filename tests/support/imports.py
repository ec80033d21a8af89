"""Which large libraries a command imports."""

import re

LARGE = {
    *("alembic", "dagster", "jinja2", "numba", "numpy", "pandas", "polars"),
    *("pyarrow", "pydantic", "rich", "scipy", "sqlalchemy"),
}


def large_imports(bench, *arguments):
    command = bench.spawn(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    _, errors = command.communicate()
    assert command.returncode == 0, errors[-2000:]
    return LARGE & set(re.findall(r"(?m)^import time:.*\| +(\w+)", errors))
