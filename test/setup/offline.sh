#!/bin/bash
# offline.sh COMMAND...: runs a command where only loopback exists, with an empty environment and a throwaway HOME, so
# that a real agent CLI can reach no service and no login. Needs Linux, root and iproute2.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
env -i PATH="$PATH" HOME="$scratch" LANG=C.UTF-8 CI="${CI:-}" npm_config_update_notifier=false \
  unshare --net -- sh -ec 'ip link set lo up; exec "$@"' sh "$@"
