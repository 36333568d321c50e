# Three nodes with PostgreSQL, Redis and nginx. Set YFORK_SECRET (32 bytes or more) and POSTGRES_PASSWORD
# (letters and digits), then: docker compose -f deploy/compose.cluster.yaml up
name: yfork-cluster

x-node: &node
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment:
    - YFORK_SECRET=${YFORK_SECRET:?all nodes need the same secret}
    - YFORK_POSTGRES=postgres://yfork:${POSTGRES_PASSWORD:?choose a password for the database}@postgres/yfork
    - YFORK_REDIS=redis://redis
    - YFORK_PROVIDER
    - YFORK_MODEL
    - YFORK_MODEL_URL
    - YFORK_MODEL_KEY
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  node1: *node
  node2: *node
  node3: *node

  proxy:
    image: nginx:1-alpine
    ports: ["127.0.0.1:1234:80"]
    volumes: ["./nginx.conf:/yfork.conf:ro"]
    command:
      - sh
      - -c
      - >-
        sed 's/server 127.0.0.1:1234;/server node1:1234; server node2:1234; server node3:1234;/' /yfork.conf
        > /etc/nginx/conf.d/default.conf && exec nginx -g 'daemon off;'
    # nginx looks the nodes up once, so it restarts when they are made anew.
    depends_on:
      node1: { condition: service_started, restart: true }
      node2: { condition: service_started, restart: true }
      node3: { condition: service_started, restart: true }
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: yfork
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, yfork]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # It holds nothing that has to last.
  redis:
    image: redis:7-alpine
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
