# NATS, two nodes and Prometheus on one machine. See docs/reference/server/docker.md.
name: truestep-cluster

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  command: [serve, --config, /etc/truestep/cluster.toml]
  depends_on: [nats]
  ulimits:
    nofile: 65536
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 20s
  restart: unless-stopped

x-secret: &secret
  TRUESTEP_AUTH_SECRET: ${TRUESTEP_AUTH_SECRET:?set it to the secret that signs your tokens}

services:
  # It has no password, so its port is not published.
  nats:
    image: nats:2.11-alpine
    command: [--config, /etc/nats/nats.conf]
    volumes:
      - ./nats.conf:/etc/nats/nats.conf:ro
      - nats:/data
    restart: unless-stopped

  node1:
    <<: *node
    environment:
      <<: *secret
      TRUESTEP_CLUSTER_ADVERTISE: ${PUBLIC_HOST:-127.0.0.1}:13500
    ports:
      - "13500:13500"
    volumes:
      - ./cluster.toml:/etc/truestep/cluster.toml:ro
      - node1:/var/lib/truestep

  node2:
    <<: *node
    environment:
      <<: *secret
      TRUESTEP_CLUSTER_ADVERTISE: ${PUBLIC_HOST:-127.0.0.1}:13501
    ports:
      - "13501:13500"
    volumes:
      - ./cluster.toml:/etc/truestep/cluster.toml:ro
      - node2:/var/lib/truestep

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - "127.0.0.1:9090:9090"
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

volumes:
  nats:
  node1:
  node2:
  prometheus:
