# shellcheck shell=bash
# A bare Debian 12 in a folder. Sourced by the scripts, from the top of the checkout.
. scripts/lib/packages.sh

if [ "$(id -u)" != 0 ]; then
    echo "$0 makes a root file system, so it must run as root" >&2
    exit 2
fi
install_packages fresh-root

# make_root FOLDER [DEBOOTSTRAP OPTION...]
make_root() {
    echo "Installing Debian 12 in $1"
    debootstrap --variant=minbase "${@:2}" bookworm "$1" >/dev/null
}

# in_root FOLDER [NSPAWN OPTION...] COMMAND...: with this machine's network, and no services.
in_root() {
    systemd-nspawn --quiet --register=no --keep-unit --pipe --as-pid2 --directory "$@"
}
