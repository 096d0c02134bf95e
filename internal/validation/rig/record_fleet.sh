#!/usr/bin/env bash
# Records one closed-loop run of a scenario against a fresh PostgreSQL, HAProxy and fleet of Pumas.
set -euo pipefail
[ $# -eq 4 ] || { echo "usage: record_fleet.sh SCENARIO.toml VARIANT SEED OUTPUT_DIRECTORY" >&2; exit 2; }
scenario=$(realpath "$1") variant=$2 seed=$3 output_directory=$(realpath -m "$4")
source "$(dirname "$0")/setup.sh"

./rig configure-fleet "$scenario" "$variant"
haproxy -v | awk 'NR == 1 { print $1, $3 }' >>versions.txt
haproxy -db -f haproxy.cfg >haproxy.log 2>&1 &
server_pids=("$!" "${server_pids[@]}")

./rig run-fleet "$scenario" "$variant" "$seed" >>versions.txt
mkdir -p "$output_directory"
cp minutes.csv versions.txt "$output_directory"
cat minutes.csv versions.txt
