# The runtime of the Docker sandbox. Build it with `sigmabench build-image`.
# The base is any Debian image with Python 3.11 or later and its venv module.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

# LightGBM needs OpenMP.
RUN dpkg -s libgomp1 >/dev/null 2>&1 || ( \
        apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* )

# sigmabench itself is mounted at each start, so that host and runner are always of one version.
# Bytecode is compiled now, as a read-only root cannot keep it. The packages' own tests are left uncompiled.
COPY runtime.txt /opt/runtime.txt
RUN python3 -m venv /tmp/installer \
    && /tmp/installer/bin/pip install --no-cache-dir uv \
    && python3 -m venv --without-pip /opt/runtime \
    && /tmp/installer/bin/uv pip install --no-cache --no-deps --only-binary :all: \
        --python /opt/runtime/bin/python -r /opt/runtime.txt \
    && /opt/runtime/bin/python -m compileall -q -j 0 -x /tests/ /opt/runtime/lib \
    && rm -rf /tmp/installer
