#!/usr/bin/env bash
# Runs the Slurm example of the page $2 with the executable $1 and a mock sbatch. One task is lost, and submitted again.
set -euo pipefail
TOOL=$(realpath "$1") page=$(realpath "$2") scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export TOOL OMP_NUM_THREADS=1 PATH=$scratch/bin:$PATH
mkdir bin

# The page's shell blocks from the Slurm example on.
block() { awk -v wanted="$1" '/^A Slurm job array/ {on = 1} /^```$/ {inside = 0} inside && n == wanted; on && /^```sh$/ {inside = 1; ++n}' "$page"; }
block 1 >shards.sbatch

cat >bin/sbatch <<'END'
#!/usr/bin/env bash
script=${*: -1}
[[ $* != *--wrap* ]] || exec sh -c "$script"
[[ "$* $(grep '^#SBATCH' "$script")" =~ --array=([0-9]+)(-([0-9]+))? ]] || exit 1
first=${BASH_REMATCH[1]} last=${BASH_REMATCH[3]:-${BASH_REMATCH[1]}}
export SLURM_ARRAY_TASK_COUNT=$((last - first + 1)) SLURM_ARRAY_TASK_MIN=$first SLURM_ARRAY_TASK_MAX=$last
for ((task = first; task <= last; ++task)); do
  [[ $task == "${LOST:-}" ]] || SLURM_ARRAY_TASK_ID=$task sh "$script" >/dev/null
done
echo 71
END
cat >bin/latticebench <<'END'
#!/usr/bin/env bash
[[ $1 != run ]] || set -- "${@/#cuda:0/cpu}" --check-only --configs best
exec "$TOOL" "$@"
END
chmod +x bin/*
echo '{"clouds": {"ball": {"generate": "shell", "resolution": 4}},
       "cases": [{"cloud": "ball", "op": "conv", "channels": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], "variants": "auto"}]}' >sweep.json

LOST=3 sh -c "$(block 2)" 2>first.log || true
grep 'missing shard 3/8' first.log || { cat first.log && exit 1; }
sh -ec "$(block 3)"

latticebench run sweep.json --device cpu -o whole.json >/dev/null
ids() { grep '"status":"passed"' "$1" | cut -d '"' -f 4 | sort; }
[[ $(ids whole.json | wc -l) == 12 ]]
diff <(ids whole.json) <(ids result.json)
