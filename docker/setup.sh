#!/bin/sh
# The image's steps. They are here so that they can be run, and tested, without Docker.
set -eu

case "${1:-}" in
packages) # MAJOR [PACKAGE...]: what the engine needs beside PostgreSQL and PostGIS
    major=$2
    shift 2
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        "postgresql-plpython3-$major" python3-pip "$@"
    ;;
library) # SOURCE FOLDER: Colomine and its libraries, for a server with FOLDER as its PYTHONPATH
    /usr/bin/python3 -m pip install --quiet --no-cache-dir --target "$3" "$2"
    ;;
database) # on the first start, as the server's account; kernels are compiled for this processor
    PGHOST=${PGHOST:-/var/run/postgresql} PGUSER=$POSTGRES_USER PGDATABASE=$POSTGRES_DB \
        /usr/bin/python3 -m colomine_db install --dsn postgresql://
    ;;
*)
    echo "usage: $0 packages MAJOR [PACKAGE...] | library SOURCE FOLDER | database" >&2
    exit 2
    ;;
esac
