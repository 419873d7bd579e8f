#!/bin/sh
# Installs the programs that the tests run, where apt can. Tests skip with a reason for any that is missing,
# unless TABIYA_REQUIRE_PROGRAMS is set.
set -eu
PATH="$PATH:/usr/games"
missing=""
for pair in swipl:swi-prolog-nox stockfish:stockfish chromium:chromium; do
    command -v "${pair%%:*}" >/dev/null || missing="$missing ${pair##*:}"
done
[ -n "$missing" ] || exit 0
if ! command -v apt-get >/dev/null; then
    echo "To run every test, install:$missing"
    exit 0
fi
[ "$(id -u)" = 0 ] && as_root="" || as_root="sudo"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
