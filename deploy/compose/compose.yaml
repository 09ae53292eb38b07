# The demo with Prometheus and Grafana. Nothing here has a password, so every port stays on loopback.
name: azure-search-exporter

services:
  exporter:
    build: ../..
    command: [demo]
    read_only: true
    cap_drop: [ALL]
    # The demo keeps its history in memory. `serve` would keep it here.
    volumes: ["state:/var/lib/azure-search-exporter"]
    ports: ["127.0.0.1:18640:18640"]

  prometheus:
    image: prom/prometheus:v3.16.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../rules/prometheus.yaml:/etc/prometheus/rules.yaml:ro

  grafana:
    image: grafana/grafana:13.2.3
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/azure-search.yaml:ro
      - ../../dashboards:/etc/grafana/dashboards:ro

volumes:
  state:
