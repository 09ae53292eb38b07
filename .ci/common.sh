# shellcheck shell=bash
# Sourced by the checks of the deployment files. Creates $temp_dir, which is removed on exit.
set -euo pipefail

temp_dir=$(mktemp -d)
server_pids=()
clean_up() {
  for pid in "${server_pids[@]}"; do
    kill -KILL "$pid" || :
    wait "$pid" || :
  done 2> /dev/null
  rm -rf "$temp_dir"
}
trap clean_up EXIT

fail() {
  echo "FAIL: $*" >&2
  exit 1
}

# Re-executes the check in a new network namespace, where every port is free and no other host is reachable.
isolate_network() {
  if [[ ${1:-} != isolated ]]; then
    clean_up
    exec unshare --net "$0" isolated
  fi
  ip link set lo up
}

# Runs a server until the check ends.
start_server() {
  "$@" >> "$temp_dir/servers.log" 2>&1 &
  server_pids+=($!)
}

wait_until() {
  local deadline=$((SECONDS + 120))
  until "$@" > "$temp_dir/attempt.log" 2>&1; do
    ((SECONDS < deadline)) || fail "timed out waiting for: $*"$'\n'"$(tail -n 20 "$temp_dir"/*.log)"
    sleep 0.2
  done
}

# assert_fails REASON COMMAND...: COMMAND must fail with REASON in its output.
assert_fails() {
  local reason=$1 output
  shift
  if output=$("$@" 2>&1); then
    fail "accepted, but should fail with '$reason': $*"
  fi
  [[ $output == *"$reason"* ]] || fail "expected '$reason' from $*, got: $output"
}

# create_certificate DIRECTORY NAME: writes a self-signed tls.crt and tls.key for that host name and for 127.0.0.1.
create_certificate() {
  mkdir -p "$1"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$2" \
    -addext "subjectAltName=DNS:$2,IP:127.0.0.1" -addext basicConstraints=CA:FALSE \
    -keyout "$1/tls.key" -out "$1/tls.crt" 2> /dev/null
}

# assert_yaml FILE CONDITION: asserts the jq expression CONDITION on the array of FILE's YAML documents.
assert_yaml() {
  yq --slurp --exit-status "$2" "$1" > /dev/null || fail "assertion failed on $1: $2"
}
