# A whole cluster on one machine. docs/compose.md says how to start it, and how to add machines.
name: sigmabench

x-sigmabench: &sigmabench
  image: sigmabench
  # Or Compose would first ask a registry for an image of this name.
  pull_policy: never
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  user: ${SIGMABENCH_USER:?the uid:gid that owns the data folder}
  environment:
    SIGMABENCH_HOME: /data/home
    # The passwords stay out of the URLs, where / and @ would mean something else.
    SIGMABENCH_LEDGER_URL: postgresql+psycopg2://sigmabench@postgres/sigmabench
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose one}
    SIGMABENCH_BROKER_URL: redis://redis:6379/0
    SIGMABENCH_BROKER_PASSWORD: ${REDIS_PASSWORD:?choose one}
    # All sandboxes of a machine share its slots and take turns, through the locks in this folder.
    SIGMABENCH_LOCKS: /locks
    SIGMABENCH_WORKERS: ${SIGMABENCH_WORKERS:-4}
    SIGMABENCH_MASTER_KEY_FILE: /data/keys/master.key
    SIGMABENCH_SANDBOX: bubblewrap
  volumes:
    - ${SIGMABENCH_DATA:?the folder for the home and the vendor files}:/data
    - /dev/shm:/locks
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

# Docker's default profiles forbid the user namespaces and the /proc mount that bubblewrap needs.
# Entrants' code still runs in bubblewrap, under its own filter of system calls.
x-sandboxing: &sandboxing
  <<: *sigmabench
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  cap_drop: [ALL]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, tcp_keepalives_idle=30, -c, tcp_keepalives_interval=10]
    environment:
      POSTGRES_USER: sigmabench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sigmabench]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  ui:
    <<: *sigmabench
    restart: unless-stopped
    command: [ui, --host, 0.0.0.0, --allow-anyone]
    # The UI has no login, so it is published on the host's loopback alone.
    ports: ["127.0.0.1:3000:3000"]
    stop_grace_period: 30s

  # It runs the free checks itself. Put a proxy that does the TLS in front of it.
  serve:
    <<: *sandboxing
    restart: unless-stopped
    command: [serve, --host, 0.0.0.0, --allow-plain-http]
    ports: ["127.0.0.1:8000:8000"]

  trials:
    <<: *sandboxing
    restart: unless-stopped
    command: [worker, --queue, trials, --slots, "2"]
    deploy: {replicas: 2}

  agents:
    <<: *sandboxing
    restart: unless-stopped
    command: [worker, --queue, agents, --slots, "4"]

  # docker compose run --rm cli season status NAME
  cli:
    <<: *sandboxing
    profiles: [cli]
    working_dir: /data

volumes:
  postgres:
  redis:
