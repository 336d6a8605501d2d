#!/usr/bin/env bash
# Install the .deb in a minimal Debian that has no Python, work in its window as a user would, and remove it.
# The X server and xdotool stay outside that system, so that they cannot supply a library that Depends forgot.
#
# Usage: sudo packaging/try_deb.sh dist/tensorwood_*.deb [SCREENSHOT.png]
set -euo pipefail

if [ "${TRY_DEB_UNSHARED:-}" != 1 ]; then
    # In namespaces of its own, every mount and process ends with this script.
    exec env TRY_DEB_UNSHARED=1 unshare --mount --pid --fork --mount-proc bash "$0" "$@"
fi

deb="$(realpath "${1:?Give the .deb to try}")"
screenshot="${2:-}"
package="$(dpkg-deb --field "$deb" Package)"
examples=/opt/tensorwood/_internal/tensorwood_resources/example_files
export DEBIAN_FRONTEND=noninteractive

fail() { echo "FAILED: $*" >&2; exit 1; }
as_root() { chroot "$root" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"; }
as_user() {
    chroot --userspec=1000:1000 "$root" \
        env -iC /home/analyst HOME=/home/analyst PATH=/usr/bin DISPLAY="$DISPLAY" LANG=C.UTF-8 "$@"
}
photograph() { [ -z "$screenshot" ] || import -window root "$screenshot"; }

# Repeat a command until it succeeds.
await() {
    local deadline=$((SECONDS + 180))
    until "$@" >/dev/null; do
        [ $SECONDS -lt $deadline ] || { photograph; fail "gave up waiting for: $*"; }
        sleep 1
    done
}

# There is no window manager to hand out the focus.
focus() { xdotool search --onlyvisible --name "$1" windowfocus --sync; }

# A shortcut does nothing until its command is enabled, so it is pressed until its dialog shows.
opens() { focus "$2" || { focus loans.onnx && xdotool key "$1" && sleep 2 && focus "$2"; }; }

save_as() {
    await opens "$1" "$2"
    xdotool key ctrl+a type "$3"
    xdotool key Return
    await test -s "$root/home/analyst/$3"
}

echo "== Tools on this machine"
apt-get -qq update || true
apt-get -qq install --no-install-recommends debootstrap xvfb xdotool ${screenshot:+imagemagick} >/dev/null

echo "== A minimal Debian"
root="$(mktemp -d)"
trap 'umount --lazy "$root"; rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
mount --bind "$root" "$root"
debootstrap --variant=minbase bookworm "$root" >/dev/null
mount -t proc proc "$root/proc"
mount --rbind -o ro /sys "$root/sys"
as_root useradd --create-home --uid 1000 analyst
as_root apt-get -qq update

# Only the software adapter's own files: its package would bring X libraries along.
as_root sh -c 'cd /tmp && apt-get -qq download chromium-common 2>/dev/null'
dpkg-deb --fsys-tarfile "$root"/tmp/chromium-common_*.deb | tar -xC "$root" --wildcards '*swiftshader*'

echo "== Install"
cp "$deb" "$root/tmp/tensorwood.deb"
as_root apt-get -qq install --no-install-recommends /tmp/tensorwood.deb >/dev/null 2>&1
[ -z "$(as_root sh -c 'ls /usr/bin | grep ^python')" ] || fail "the install brought Python in"

echo "== Convert, verify on the software adapter and save, in the window"
Xvfb -displayfd 3 -screen 0 1440x900x24 -nolisten tcp 3>"$root/tmp/display" &
await test -s "$root/tmp/display"
DISPLAY=":$(cat "$root/tmp/display")"
export DISPLAY
as_user tensorwood-gui "$examples/loans.onnx" "$examples/loans.csv" &
window=$!
await focus loans.onnx
xdotool key alt+d w ctrl+Return
save_as ctrl+shift+s "Save the report" report.html
# A conversion that failed its check would bring a warning instead of this dialog.
save_as ctrl+s "Save the converted model" converted.onnx
photograph
focus loans.onnx
xdotool key ctrl+q
wait "$window" || fail "the window ended with an error"
log="$root/home/analyst/.local/state/tensorwood/tensorwood.log"
grep -q "Started tensorwood-gui" "$log" || fail "the window kept no log"
if grep -A 20 " ERROR " "$log"; then fail "the window met an error"; fi
grep -q WebGpuExecutionProvider "$root/home/analyst/report.html" || fail "the check did not run on WebGPU"

echo "== The saved file, and the other examples, on the command line"
as_user tensorwood verify "$examples/loans.onnx" converted.onnx --device webgpu | sed -n 1p
for model in rents.txt energy.json; do
    as_user tensorwood convert "$examples/$model" -o "$model.onnx"
    as_user tensorwood verify "$examples/$model" "$model.onnx" --device webgpu | sed -n 1p
done

echo "== Open with"
as_root apt-get -qq install --no-install-recommends shared-mime-info desktop-file-utils libglib2.0-bin >/dev/null 2>&1
for model in loans.onnx rents.txt energy.json; do
    type="$(as_user gio info -a standard::content-type "$examples/$model" | awk '/content-type/ { print $2 }')"
    as_user gio mime "$type" | grep -q tensorwood.desktop || fail "Tensorwood is not offered for $type"
    echo "$model is $type, and Tensorwood is offered for it."
done

echo "== Remove"
as_root apt-get -qq remove "$package" >/dev/null 2>&1
left="$(cd "$root"; find . -xdev -iname '*tensorwood*' -not -path './home/*' -not -path './tmp/*')"
left+="$(grep -rl tensorwood "$root"/usr/share/{applications,mime} || true)"
[ -z "$left" ] || fail "removal left behind: $left"
echo "The package installs, works and leaves nothing behind."
