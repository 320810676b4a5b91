#!/usr/bin/env bash
# The shipped example builds against the installed kernel library of the build folder $1, and nothing else,
# and runs its training step on the CPU from a table that the installed tool tuned.
# Further arguments go to CMake.
set -euxo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$1" --prefix "$scratch/installed" >/dev/null
mv "$scratch/installed" "$scratch/moved"
cp -r "$scratch/moved/share/latticebench/example" "$scratch/example"
cd "$scratch/example"
"$scratch/moved/bin/latticebench" tune step.json --device cpu -o table.json >/dev/null
"$scratch/moved/bin/latticebench" export table.json -o tuning_table.hpp
cmake -B build -DCMAKE_PREFIX_PATH="$scratch/moved" "${@:2}"
cmake --build build
build/example cpu | tee output
[[ $(grep -c "from the table" output) == 7 ]]
