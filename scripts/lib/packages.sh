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
