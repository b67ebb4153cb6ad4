# Set POSTGRES_PASSWORD (letters and digits) in .env. For a public address, also set MEMORYPORTAL_URL there.
services:
  portal:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:8000:8000"]
    environment:
      DATABASE_URL: postgres://memoryportal:${POSTGRES_PASSWORD:?set it in .env}@database/memoryportal
      MEMORYPORTAL_URL: ${MEMORYPORTAL_URL:-http://127.0.0.1:8000}
      MEMORYPORTAL_TRUSTED_PROXIES: ${MEMORYPORTAL_TRUSTED_PROXIES:-172.16.0.0/12}
      MEMORYPORTAL_SCRUB_AT: "03:00"
    volumes: ["home:/data"] # The secret key and the ledger. Never roll it back with the database.
    depends_on:
      database: { condition: service_healthy }
  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    command: postgres -c wal_recycle=off -c log_error_verbosity=terse -c log_min_error_statement=panic
    environment:
      POSTGRES_USER: memoryportal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U memoryportal
      interval: 2s
      retries: 30
volumes:
  home:
  database:
