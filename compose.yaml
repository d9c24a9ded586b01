# Lowtide with MongoDB and Redis on one machine: `docker compose up -d`, then
# `docker compose logs lowtide` for the admin key. See docs/reference/cluster.md.
name: lowtide

services:
  lowtide:
    build: .
    hostname: lowtide  # so that it answers other services, such as Prometheus, under that name
    command: [serve, --host, 0.0.0.0, --config, /etc/lowtide.toml]
    configs:
      - source: settings
        target: /etc/lowtide.toml
    ports: ["127.0.0.1:8740:8740"]
    networks: [default, stores]
    volumes: ["lowtide:/data"]
    init: true # collects Ray's processes when they end
    shm_size: 256m # Ray's object store
    stop_grace_period: 40s # for requests and deliveries that are under way
    restart: unless-stopped
    depends_on:
      mongodb: {condition: service_healthy}
      redis: {condition: service_healthy}

  mongodb:
    image: mongo:8.3.9
    environment:
      # Turns off the allocator's per-CPU caches. With them, MongoDB 8 crashes or refuses to start
      # on Linux 6.19 and later (SERVER-121912).
      GLIBC_TUNABLES: glibc.pthread.rseq=1
    # Transactions need a replica set. The health check founds one, of one node.
    command: [--replSet, lowtide, --bind_ip_all]
    healthcheck:
      test:
        - CMD
        - mongosh
        - --quiet
        - --eval
        - >-
          if (!db.hello().setName)
          rs.initiate({_id: "lowtide", members: [{_id: 0, host: "mongodb:27017"}]});
          quit(db.hello().isWritablePrimary ? 0 : 1)
      interval: 10s
      start_period: 60s
    networks: [stores]
    volumes: ["mongodb:/data/db"]
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --appendfsync, always]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s
    networks: [stores]
    volumes: ["redis:/data"]
    restart: unless-stopped

configs:
  settings:
    content: |
      public_url = "http://127.0.0.1:8740"
      database = "mongodb://mongodb:27017/lowtide"
      log = "redis://redis:6379/0"

networks:
  stores:
    internal: true # the stores have no passwords, so only Lowtide may reach them

volumes:
  lowtide:
  mongodb:
  redis:
