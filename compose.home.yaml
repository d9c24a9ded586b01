# Lowtide in one container, on SQLite: `docker compose -f compose.home.yaml up -d`, then
# `docker compose -f compose.home.yaml exec lowtide lowtide login`. See docs/guides/home.md.
name: lowtide-home

services:
  lowtide:
    build: .
    hostname: lowtide  # so that it answers other services under that name
    command: [serve, --host, 0.0.0.0, --config, /etc/lowtide.toml]
    configs:
      - source: settings
        target: /etc/lowtide.toml
    ports: ["127.0.0.1:8740:8740"]
    volumes: ["lowtide:/data"]
    init: true # collects Ray's processes when they end
    shm_size: 256m # Ray's object store
    stop_grace_period: 40s # for requests and deliveries that are under way
    restart: unless-stopped

configs:
  settings:
    content: |
      public_url = "http://127.0.0.1:8740"

volumes:
  lowtide:
