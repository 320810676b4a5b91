#!/usr/bin/env bash
# The fitting program $1, on the stored results under $2: it keeps the form of costs.inc, and lowers the error.
set -euxo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$1" "$2/results/h100/peer-cases.json" >"$scratch/costs" 2>"$scratch/errors"
form() { grep -v '^//' "$1" | sed -E 's/= [0-9.e+-]+/=/g'; }
diff <(form "$scratch/costs") <(form "$2/kernels/choice/costs.inc")
awk '/^before/ { before = $2 } /^after/ { after = $2 } END { exit !(0 < after && after < 0.9 * before) }' "$scratch/errors"
if "$1" "$2/results/h100/pools.json"; then exit 1; fi
