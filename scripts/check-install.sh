#!/bin/sh
# Installs jostle as a stranger would, in a clean environment outside the checkout, and runs it.
# Usage: check-install.sh wheel|sdist|git...
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$root/.venv/bin/python" -m build --outdir "$work/dist" "$root" >"$work/build.log" 2>&1 || { cat "$work/build.log"; exit 1; }
unset JOSTLE_DB JOSTLE_CONFIG JOSTLE_REPORT PYTHONPATH

for form in "$@"; do
    case $form in
        wheel) package=$(echo "$work"/dist/*.whl) ;;
        sdist) package=$(echo "$work"/dist/*.tar.gz) ;;
        git) package="git+file://$root" ;;
        *) echo "Give wheel, sdist or git; not $form." && exit 2 ;;
    esac
    mkdir "$work/$form" && cd "$work/$form"
    "${PYTHON:-python3}" -m venv env
    # The llama.cpp that setup.sh compiled is offered, which saves compiling it again.
    env/bin/pip install --quiet --no-compile --find-links "$root/.venv/wheels" "$package"
    env/bin/jostle --version
    env/bin/jostle run --model smol --limit 2 --no-report
    env/bin/jostle report
    grep -q "<svg" jostle-report.html
    [ "$(env/bin/jostle sql --format json 'SELECT count(*) AS n FROM results')" = '[{"n":16}]' ]
    echo "The $form installs and runs."
done
