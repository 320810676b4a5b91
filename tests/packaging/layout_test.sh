#!/usr/bin/env bash
# The rules of docs/architecture.md that a search of the sources in $1 can check.
set -uo pipefail
cd "$1" || exit

status=0
refuse() {
  [[ -z $2 ]] || { printf '%s:\n%s\n' "$1" "$2" && status=1; }
}
refuse "the tool includes a private header of the library" "$(grep -rnE '#include.*kernels/' src)"
refuse "the library includes the tool, JSON or fmt" \
  "$(grep -rnE '#include ("|<(nlohmann|fmt|CLI))' kernels --exclude-dir=example | grep -v '"kernels/')"
refuse "an installed header has device code or a private include" "$(grep -rnE '__(device|global)__|#include "' kernels/include)"
refuse "a folder has over 40 files" "$(find src kernels tests -type f -printf '%h\n' | sort | uniq -c | awk '$1 > 40')"
while read -r option; do
  grep -qE "${option#-D}\b" CMakeLists.txt cmake/* kernels/CMakeLists.txt || refuse "no such build option" "$option"
done < <(grep -rhoE -e '-DLATTICEBENCH_[A-Z_]+' src docs README.md)
while read -r program; do
  grep -rqE "latticebench_tests\(${program#*/test_}\b" tests --include=CMakeLists.txt || refuse "no such test program" "$program"
done < <(grep -rhoE 'build/tests/test_[a-z_]+' docs README.md)
exit $status
