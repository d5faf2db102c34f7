name: colomine

services:
  db:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    platform: linux/amd64 # the base image has no other
    environment:
      POSTGRES_DB: colomine
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password and set POSTGRES_PASSWORD}
    ports:
      - "127.0.0.1:${COLOMINE_PORT:-5432}:5432"
    volumes:
      # The data, and the compiled engine in the account's home.
      - data:/var/lib/postgresql
    shm_size: 1gb
    healthcheck:
      # Over TCP, which opens only after the first start has installed Colomine.
      test: pg_isready --host=127.0.0.1
      interval: 5s
      start_period: 10m

volumes:
  data:
