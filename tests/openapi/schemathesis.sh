#!/usr/bin/env bash
# Checks a throwaway server against its OpenAPI file with schemathesis. Run `cargo build` first.
# Arguments go to `schemathesis run`, such as --max-examples 500 or --seed 1.
set -euo pipefail
root="$(cd "$(dirname "$0")/../.." && pwd)"
yfork="${YFORK_BIN:-$root/target/debug/yfork}"
schemathesis="${YFORK_SCHEMATHESIS:-$root/target/schemathesis/bin/schemathesis}"

if [ -z "${YFORK_SCHEMATHESIS:-}" ] && [ ! -x "$schemathesis" ]; then
  python3 -m venv "$root/target/schemathesis"
  "$root/target/schemathesis/bin/pip" install --quiet 'schemathesis>=4,<5'
fi

scratch="$(mktemp -d)"
cd "$scratch"
# An empty environment keeps the developer's model, webhook and database out of the run.
token="$(env -i "$yfork" token --data data --user schemathesis --admin)"
env -i "$yfork" serve --data data --listen 127.0.0.1:0 >address &
server=$!
trap 'kill "$server" && wait "$server"; rm -rf "$scratch"' EXIT
until url="$(grep -som1 'http://[0-9.:]*' address)"; do
  kill -0 "$server"
  sleep 0.1
done

# The event stream is left out because it never ends. MCP needs the Accept header.
YFORK_URL="$url" YFORK_TOKEN="$token" SCHEMATHESIS_HOOKS="$root/tests/openapi/hooks.py" PYTHONDONTWRITEBYTECODE=1 \
  "$schemathesis" run "$url/openapi.json" \
  --header "Authorization: Bearer $token" \
  --header 'Accept: application/json, text/event-stream' \
  --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance \
  --exclude-path /v1/events \
  "$@"
