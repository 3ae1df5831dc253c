# One server, which keeps its characters and recordings in a volume. See docs/reference/server/docker.md.
name: truestep

services:
  server:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      TRUESTEP_AUTH_SECRET: ${TRUESTEP_AUTH_SECRET:?set it to the secret that signs your tokens}
    ports:
      - "13500:13500"
    volumes:
      - data:/var/lib/truestep
    ulimits:
      nofile: 65536
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 20s
    restart: unless-stopped

volumes:
  data:
