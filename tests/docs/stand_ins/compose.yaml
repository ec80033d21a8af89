# Laid over deploy/compose.yaml, so that nothing is pulled and no real cluster's image or volume is touched.
name: sigmabench-test

x-built: &built
  image: sigmabench-test
  build: {network: host, args: {BASE: "sigmabench-base:bookworm"}}

services:
  postgres: {image: sigmabench-test-servers, user: postgres, entrypoint: [start-postgres]}
  redis: {image: sigmabench-test-servers}
  ui: *built
  serve: *built
  trials: *built
  agents: *built
  cli: *built
