# Sourced by the scripts that build for this CPU. Each kind of CPU gets a target folder of its own, outside the
# checkout, so that no build is ever run on a CPU that it was not made for.

if ! command -v cargo >/dev/null; then
    echo "Rust is missing. Install it from https://rustup.rs and run this again." >&2
    exit 1
fi
cpu=$(rustc --print cfg -C target-cpu=native | cksum | cut -d' ' -f1)
export RUSTFLAGS="-C target-cpu=native${RUSTFLAGS:+ $RUSTFLAGS}"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/jevex/build}/$cpu"

# With these, jevex itself is built as for debugging, which saves minutes on each change.
QUICK=()
for setting in opt-level=0 debug-assertions=true overflow-checks=true incremental=true codegen-units=256; do
    QUICK+=(--config "profile.release.package.jevex.$setting")
done
