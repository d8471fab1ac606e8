# shellcheck shell=bash
# Installs Debian packages that are missing. Sourced by the scripts, from the top of the checkout.

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

listed_packages() {
    grep -v '^#' "scripts/packages/$1.txt"
}

# install_packages LIST...: each LIST names a file in scripts/packages.
install_packages() {
    local installed list package command missing=()

    installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n')
    for list in "$@"; do
        while read -r package command; do
            if [ -n "$command" ] && command -v "$command" >/dev/null; then
                continue
            fi
            grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
        done < <(listed_packages "$list")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    echo "Installing with apt-get: ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_packages FOLDER PACKAGE...: their files go into FOLDER, and none of their scripts run.
unpack_packages() (
    echo "Unpacking into $1: ${*:2}"
    mkdir -p "$1"
    folder=$(realpath "$1")
    downloads=$(mktemp -d)
    trap 'rm -rf "$downloads"' EXIT
    chmod 755 "$downloads"
    cd "$downloads" || exit

    download=(apt-get download -qq -o APT::Sandbox::User=root "${@:2}")
    "${download[@]}" 2>/dev/null || { as_root apt-get update -qq && "${download[@]}"; } || exit
    for package in *.deb; do
        dpkg --extract "$package" "$folder" || exit
    done
)
