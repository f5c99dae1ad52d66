#!/usr/bin/env bash
# Installs whatever the tests need and this machine lacks. System packages come from apt (Debian or Ubuntu, as root or
# through sudo), and npm's go in web/node_modules; everything else goes under ${XDG_CACHE_HOME:-~/.cache}/gridstride.
#
# `source scripts/setup.sh`, in bash, also sets up the environment:
#   PATH                 starts with a Python that has the packages of requirements.txt
#   VK_ICD_FILENAMES     selects lavapipe, so that wgpu has a device without a GPU
#   GRIDSTRIDE_WASM_BIN  is the folder of a cargo and rustc that can build for wasm32-unknown-unknown
#   FIREFOX              is Firefox 157, unless it was set before

gridstride_cache=${XDG_CACHE_HOME:-$HOME/.cache}/gridstride
gridstride_scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

setup_fail() {
    echo "setup: $*" >&2
    return 1
}

setup_apt() {
    local package missing=() sudo=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null || setup_fail "needs apt, to install ${missing[*]}" || return
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq &&
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# setup_conda FOLDER PACKAGE...
setup_conda() {
    local folder=$1 client
    shift
    for client in micromamba mamba conda; do
        if command -v "$client" >/dev/null; then
            rm -rf "$folder" # what an interrupted installation left
            "$client" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
            return
        fi
    done
    setup_fail "needs $* from conda-forge: install micromamba, mamba or conda, and run this again"
}

# Older versions of lavapipe, such as Debian 12's, silently end a loop after 65,535 iterations.
setup_lavapipe() {
    local version=26.2 prefix=$gridstride_cache/lavapipe manifest=share/vulkan/icd.d/lvp_icd installed
    installed=$(dpkg-query -W -f '${Version}\n' mesa-vulkan-drivers 2>/dev/null | head -n 1) || true
    if dpkg --compare-versions "$installed" ge "$version" && compgen -G "/usr/$manifest*.json" >/dev/null; then
        prefix=/usr
    elif ! compgen -G "$prefix/$manifest*.json" >/dev/null; then
        setup_conda "$prefix" "mesa-lavapipe=$version" || return
    fi
    VK_ICD_FILENAMES=$(compgen -G "$prefix/$manifest*.json" | paste -s -d :) && export VK_ICD_FILENAMES
}

setup_wasm() {
    local target=wasm32-unknown-unknown version=1.96.0 prefix=$gridstride_cache/wasm own
    own=$(rustc --print sysroot) || setup_fail "needs Rust" || return
    if [[ -d $own/lib/rustlib/$target ]]; then
        prefix=$own
    elif [[ ! -d $prefix/lib/rustlib/$target ]]; then
        if rustup target add "$target"; then
            prefix=$own
        else
            setup_conda "$prefix" "rust=$version" "rust-std-$target=$version" || return
        fi
    fi
    export GRIDSTRIDE_WASM_BIN=$prefix/bin
}

setup_python() {
    local venv=$gridstride_cache/venv requirements=$gridstride_scripts/requirements.txt
    if ! cmp -s "$requirements" "$venv/requirements.txt" || [[ ! -x $venv/bin/python ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || setup_apt python3-venv || return
        python3 -m venv --clear "$venv" &&
            "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" &&
            cp "$requirements" "$venv/" || return
    fi
    export PATH=$venv/bin:$PATH
}

setup_browser() {
    local web=$gridstride_scripts/../web
    node -e 'process.exit(process.versions.node.localeCompare("20.19", "en", { numeric: true }) < 0 ? 1 : 0)' 2>/dev/null || {
        [[ -x $gridstride_cache/node/bin/npm ]] || setup_conda "$gridstride_cache/node" nodejs=22 || return
        export PATH=$gridstride_cache/node/bin:$PATH
    }
    [[ -n ${CHROMIUM:-} ]] || command -v chromium chromium-browser google-chrome >/dev/null || setup_apt chromium || return
    if ! cmp -s "$web/package-lock.json" "$web/node_modules/installed-lock.json"; then
        npm --prefix "$web" ci --loglevel error --no-audit --no-fund &&
            cp "$web/package-lock.json" "$web/node_modules/installed-lock.json"
    fi
}

# setup_firefox VERSION
setup_firefox() {
    local prefix=$gridstride_cache/firefox-$1
    [[ -x $prefix/bin/firefox ]] || setup_conda "$prefix" "firefox=$1" || return
    # bin/firefox is a script, and ending that would leave the browser running.
    export FIREFOX=$prefix/bin/FirefoxApp/firefox
}

setup_linters() {
    { cargo fmt --version && cargo clippy --version; } &>/dev/null || rustup component add rustfmt clippy
}

setup_apt pocl-opencl-icd ocl-icd-libopencl1 oclgrind libvulkan1 libopenmpi-dev openmpi-bin libclang-dev &&
    setup_lavapipe && setup_wasm && setup_python && setup_browser &&
    { [[ -n ${FIREFOX:-} ]] || setup_firefox 157; } && setup_linters
