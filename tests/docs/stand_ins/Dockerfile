# Debian's Postgres and Redis, in place of the images that Compose would pull.
FROM sigmabench-base:bookworm
RUN apt-get update && apt-get install -y --no-install-recommends postgresql redis-server \
    && ln -s /usr/lib/postgresql/*/bin/initdb /usr/lib/postgresql/*/bin/postgres /usr/local/bin \
    && install -d -o postgres -m 700 /var/lib/postgresql/data
COPY start-postgres /usr/local/bin/
ENV PGDATA=/var/lib/postgresql/data
