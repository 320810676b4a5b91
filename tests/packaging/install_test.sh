#!/usr/bin/env bash
# `cmake --install` and the CPack archive of the build folder $1 each give a tool that works on its own.
set -euxo pipefail
build=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cmake --install "$build" --prefix "$scratch/first place" >/dev/null
mv "first place" "moved tree"
cpack --config "$build/CPackConfig.cmake" -B archive >/dev/null
mkdir unpacked
tar -xzf archive/latticebench-*.tar.gz -C unpacked --strip-components=1
diff -r "moved tree" unpacked

test -f unpacked/share/latticebench/configs/sweep.schema.json
cc -fsyntax-only -Iunpacked/include -x c - <<<'#include <latticebench/plugin.h>'
[[ $(unpacked/bin/latticebench --version) =~ commit\ ([0-9a-f]{12}|unknown).*(sm_|compute_|CPU\ only) ]]
needed=$(ldd unpacked/bin/latticebench)
[[ ! $needed =~ lib(fmt|lzf|minizip|z\.so|cuda|cublas|nvidia) ]]

for sweep in unpacked/share/latticebench/configs/{quick,minkunet}.json; do
  unpacked/bin/latticebench run "$(basename "$sweep" .json)" --device cpu --dry-run >/dev/null
done
ln -s "moved tree/bin/latticebench" linked
./linked run quick --device cpu -o result.json >/dev/null
grep -q '"passed"' result.json
