#!/usr/bin/env bash
# Builds a small fictional repository in a new folder, with the same hashes every time.
set -euo pipefail

export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
mkdir "$1" && cd "$1" && mkdir config src
git init -q -b main

commit() {
    git add -A
    GIT_AUTHOR_DATE="$1T10:00:00Z" GIT_COMMITTER_DATE="$1T10:00:00Z" \
        git -c user.name="$2" -c user.email=nobody@example.org commit -q -m "$3"
}

printf '# Tidewatch\n\nReports tide gauges. Released under the MIT licence.\n' >README.md
printf 'port = 8412\nretry_limit = 3\n' >config/app.toml
printf 'def load(path):\n    return open(path).read()\n' >src/legacy.py
printf 'def report(level):\n    return f"{level} m"\n' >src/report.py
commit 2031-01-06 "Ada Quill" "Start the project"

printf 'LIFETIME_SECONDS = 90\n' >src/cache.py
commit 2031-02-10 "Ben Tarrow" "Add a cache"

printf 'port = 8412\nretry_limit = 7\n' >config/app.toml
commit 2031-03-17 "Ben Tarrow" "Raise the retry limit"

rm src/legacy.py
commit 2031-04-21 "Ada Quill" "Drop the old importer"

git branch dark-mode
printf 'def report(level):\n    return f"{level:.2f} m"\n' >src/report.py
