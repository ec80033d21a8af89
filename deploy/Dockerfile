# σ-Bench with its cluster extra, for the UI, the workers and the command line.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN python3 -m venv /opt/sigmabench \
    && /opt/sigmabench/bin/pip install --no-cache-dir --constraint /src/requirements.lock '/src[cluster]' \
    && rm -rf /src

ENV PATH=/opt/sigmabench/bin:$PATH HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
ENTRYPOINT ["sigmabench"]
