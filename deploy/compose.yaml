# One node on SQLite: docker compose -f deploy/compose.yaml up
name: yfork

services:
  yfork:
    build: { context: .., dockerfile: deploy/Dockerfile }
    ports: ["127.0.0.1:1234:1234"]
    environment:
      # Passed on if they are set. Without a secret, the first start makes one in the volume.
      - YFORK_SECRET
      - YFORK_PROVIDER
      - YFORK_MODEL
      - YFORK_MODEL_URL
      - YFORK_MODEL_KEY
    volumes: ["data:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  data:
