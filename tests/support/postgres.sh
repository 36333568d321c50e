#!/usr/bin/env bash
# Runs a throwaway PostgreSQL in the foreground: postgres.sh FOLDER PORT [server options].
# It listens on loopback only, trusts the user `postgres`, and makes FOLDER on its first run.
set -euo pipefail
folder=$1 port=$2
shift 2
for bin in /usr/lib/postgresql/*/bin; do PATH=$bin:$PATH; done

# PostgreSQL refuses to run as root.
as=()
if [ "$(id -u)" = 0 ]; then
  chown -R postgres "$folder"
  as=(setpriv --reuid postgres --regid postgres --clear-groups)
fi
cd "$folder"
[ -d data ] || "${as[@]}" initdb --no-sync --auth trust --username postgres --encoding UTF8 --locale C data >/dev/null
exec "${as[@]}" postgres -D data -h 127.0.0.1 -p "$port" -k '' -c max_connections=200 "$@"
