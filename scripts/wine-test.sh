#!/usr/bin/env bash
# Runs tests as Windows binaries under Wine, in a temporary prefix.
# Needs Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
#
#   scripts/wine-test.sh                    the tests of the Windows-specific packages, and the executable itself
#   scripts/wine-test.sh PACKAGE [PATTERN]  one package's tests, or those that -run PATTERN picks
#   scripts/wine-test.sh testscripts        the transcripts
set -euo pipefail

# Debian's Wine has no preloader to reserve Windows's fixed addresses. Now and then Linux puts a new process's heap on one,
# the process dies, and CreateProcess says "Internal error". So addresses are not randomised, where the system allows that.
if [[ $(</proc/self/personality) == 00000000 ]] && setarch --addr-no-randomize true; then
  exec setarch --addr-no-randomize "$0" "$@"
fi
cd "$(dirname "$0")/.."

work=$(mktemp -d)
bin=$PWD/dist/test/windows # lasts, so that Go links the executables only after a change
export GOOS=windows GOARCH=amd64 QUEQIAO_MCP_TEST_BIN="Z:$bin"
export WINEPREFIX="$work/prefix" WINEDEBUG=-all
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe=' # no downloads, menu entries or dialogs
export LC_ALL=C.UTF-8                                                     # for Chinese file names
unset DISPLAY WAYLAND_DISPLAY QUEQIAO_MCP_CONFIG QUEQIAO_MCP_STATE_DIR

clean_up() {
  wineserver --kill 2>/dev/null || true # the server of this prefix alone
  wineserver --wait 2>/dev/null || true
  rm -rf "$work"
}
trap clean_up EXIT

fail() {
  echo "wine-test: $*" >&2
  exit 1
}

make_prefix() {
  mkdir "$WINEPREFIX"
  wineserver --persistent
  wine wineboot --init >"$work/boot.log" 2>&1 || fail "Wine did not start: $(cat "$work/boot.log")"
  x86_64-w64-mingw32-gcc -shared -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" \
    scripts/wine-prng.c -ladvapi32
}

# Wine 8 lacks the call with which os.RemoveAll deletes, so t.TempDir would fail every test that uses it.
# This adds a file to the test binary that turns on Go's own fallback for older Windows.
build_tests() {
  cat >"$work/fallback.go" <<GO
package $(basename "$1")

import _ "unsafe"

//go:linkname deleteFallback internal/syscall/windows.TestDeleteatFallback
var deleteFallback bool

func init() { deleteFallback = true }
GO
  echo "{\"Replace\": {\"$PWD/$1/wine_fallback_test.go\": \"$work/fallback.go\"}}" >"$work/overlay.json"
  go test -c -vet=off -overlay "$work/overlay.json" -ldflags=-checklinkname=0 -o "$2" "./$1"
}

without_passed_tests() {
  awk 'NR == FNR { if ($2 == "PASS:") passed[$3]; next }
    $1 == "===" { test = $3; next }
    $1 == "---" { test = "" }
    $2 != "PASS:" && !(test in passed)' "$1" "$1"
}

test_package() {
  local binary log="$work/test.log" passed started=$SECONDS
  binary="$work/$(basename "$1").test.exe"
  build_tests "$1" "$binary"
  [[ -f $binary ]] || fail "$1 has no tests"
  if ! (cd "$1" && wine "$binary" -test.v -test.timeout 15m -test.run "${2:-.}" </dev/null >"$log" 2>&1); then
    without_passed_tests "$log" >&2
    fail "$1 failed"
  fi
  # Wine has no PowerShell. That transcript runs on Linux, and on real Windows.
  if grep -e '--- SKIP' "$log" | grep -v /completion-powershell >&2; then fail "$1 skipped a test"; fi
  passed=$(grep -c -e '--- PASS' "$log") || fail "$1 ran no test"
  echo "ok  $1 ($passed tests and subtests under Wine, $((SECONDS - started)) s)"
}

# The real executable finds its config in the usual place, and calls a tool through a .cmd launcher.
test_executable() {
  local tools="$WINEPREFIX/drive_c/My Tools (鹊桥)" text='你好 & "b" ^c' config answer
  config="$WINEPREFIX/drive_c/users/$(id -un)/AppData/Local/Queqiao/extensions/mcp"
  mkdir -p "$tools" "$config"
  cp "$bin"/*.exe "$tools"
  printf '@"%%~dp0fixture.exe" %%*\r\n' >"$tools/launch.cmd"
  cat >"$config/config.json" <<'JSON'
{"servers": {
  "bare": {"command": "launch", "args": ["-child", "-journal", "C:\\a & 日志.txt"], "env": {"Path": "C:\\My Tools (鹊桥)"}},
  "shell": {"command": "cmd.exe", "args": ["/d", "/s", "/c", "C:\\My Tools (鹊桥)\\launch.cmd", "-journal", "C:\\a & 日志.txt"]}
}}
JSON
  for server in bare shell; do
    answer=$(wine "$tools/queqiao-mcp.exe" call "$server" echo "text=$text" </dev/null 2>"$work/call.log") ||
      fail "the call to $server failed: $(cat "$work/call.log")"
    [[ $answer == "$text" ]] || fail "$server answered: $answer"
  done
  [[ $(grep -c '^tools/call echo' "$WINEPREFIX/drive_c/a & 日志.txt") == 2 ]] || fail "the servers did not get one call each"
  answer=$(wine wmic process get name </dev/null | tr -d '\0') # it writes UTF-16
  [[ $answer == *wmic.exe* && $answer != *fixture.exe* ]] || fail "a server is left, or wmic failed: $answer"
  echo "ok  queqiao-mcp.exe (calls through a .cmd launcher under Wine)"
}

# Two commands share a kept executable through its named pipe, and stop ends it with its server.
test_live() {
  local executable="$WINEPREFIX/drive_c/My Tools (鹊桥)/queqiao-mcp.exe" want answer
  for want in 1 2; do
    wine "$executable" call bare count --live </dev/null >"$work/live.out" 2>"$work/call.log" ||
      fail "a live call failed: $(cat "$work/call.log")"
    [[ $(cat "$work/live.out") == "$want" ]] || fail "the kept server counted $(cat "$work/live.out"), not $want"
  done
  answer=$(wine "$executable" stop </dev/null 2>&1)
  [[ $answer == Stopped* ]] || fail "stop said: $answer"
  answer=$(wine wmic process get name </dev/null | tr -d '\0')
  [[ $answer == *wmic.exe* && $answer != *fixture.exe* ]] || fail "a kept server is left, or wmic failed: $answer"
  echo "ok  queqiao-mcp.exe (--live through a named pipe under Wine)"
}

# Waits until a command succeeds.
eventually() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || fail "this never held: $*"
    sleep 0.2
  done
}

journal_has() { [[ $(grep -c "^$2" "$WINEPREFIX/drive_c/a & 日志.txt") == "$1" ]]; }
# wmic can start a process that stays, which must not hold the bridge's input open.
copies_running() { [[ $(wine wmic process get name </dev/null 7>&- | tr -d '\0' | grep -c queqiao-mcp.exe) == "$1" ]]; }
has_ended() { ! kill -0 "$1" 2>/dev/null; }

# A script that the engine cannot interrupt ends, and its call is cancelled, on an abort, on cancel, and at the end of
# the bridge's input, which is what dispose() and a killed Worker come to. The sandbox's own test kills a parent.
test_scripts() {
  local executable="$WINEPREFIX/drive_c/My Tools (鹊桥)/queqiao-mcp.exe" bridge handle
  local busy='"workspaceId": "w", "operation": "run", "code": "call(\"bare\", \"block\"); await sleep(0); Array(2 ** 32 - 1).indexOf(1)"'
  mkfifo "$work/requests"
  wine "$executable" bridge <"$work/requests" >"$work/frames" 2>"$work/call.log" &
  bridge=$!
  exec 7>"$work/requests"

  echo "{\"id\": 1, \"input\": {$busy}}" >&7
  eventually journal_has 1 'tools/call block'
  copies_running 2 || fail "the script has no process of its own"
  echo '{"id": 1, "cancel": true}' >&7
  eventually journal_has 1 'aborted block'
  eventually copies_running 1

  echo "{\"id\": 2, \"input\": {$busy, \"background\": true}}" >&7
  eventually journal_has 2 'tools/call block'
  handle=$(grep -o 'c_[a-z0-9]\{16\}' "$work/frames")
  echo "{\"id\": 3, \"input\": {\"workspaceId\": \"w\", \"operation\": \"cancel\", \"handle\": \"$handle\"}}" >&7
  eventually journal_has 2 'aborted block'
  eventually copies_running 1

  echo "{\"id\": 4, \"input\": {$busy}}" >&7
  eventually journal_has 3 'tools/call block'
  exec 7>&-
  eventually has_ended "$bridge"
  wait "$bridge" || fail "the bridge failed: $(cat "$work/call.log")"
  copies_running 0 || fail "a script outlived the bridge"
  echo "ok  queqiao-mcp.exe (scripts end on an abort, on cancel and with the bridge under Wine)"
}

go build -o "$bin/" . ./testscripts/fixture/cmd/fixture
make_prefix
if (($#)); then
  test_package "$@"
  exit
fi
for package in mcpclient/{hint,state,config,paths,secrets,serverlog} mcpclient/internal/{process,oauth} ops/cli/internal/{edit,importer} ops/live \
  ops/internal/{activity,authenticator,history,files,jobs,output,saved,script,script/internal/sandbox}; do
  test_package "$package"
done
test_executable
test_live
test_scripts
