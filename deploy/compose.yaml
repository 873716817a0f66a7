# The workbench and a worker, on PostgreSQL. This file has never been run. See docs/production.md.
#   PROCESS=/srv/schaden STORE_PASSWORD=... docker compose -f deploy/compose.yaml up --build
# The process folder needs a production.yaml with the line: store: ${STORE_URL}
name: vorgang
services:
  vorgang:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    environment:
      VORGANG_SETTINGS: /process/production.yaml
      STORE_URL: postgresql://vorgang@store:5432/vorgang
      PGPASSWORD: ${STORE_PASSWORD:?Set STORE_PASSWORD}
    volumes:
      - ${PROCESS:?Set PROCESS to the absolute path of the process folder}:/process
      - mail:/process/.vorgang
      - models:/home/vorgang/.cache
    ports:
      - 127.0.0.1:8470:8470 # for the proxy with TLS
    depends_on:
      store:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8470/readyz')"]
      interval: 15s
      timeout: 10s
      start_period: 60s
    init: true # collects the children that read files
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 90s # longer than any connection's timeout, or a call is cut off and its outcome is in doubt
    restart: unless-stopped
  store:
    image: postgres:15
    environment:
      POSTGRES_USER: vorgang
      POSTGRES_PASSWORD: ${STORE_PASSWORD:?Set STORE_PASSWORD}
    volumes:
      - store:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while the database is being made, the server answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, vorgang]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
volumes:
  mail:
  models:
  store:
