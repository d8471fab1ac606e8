# shellcheck shell=bash
# A bare Debian in a folder. Sourced by the scripts, from the top of the checkout.
# VAGUS_DEBIAN names the release: bookworm, which is 12, unless it is set; trixie is 13.
. scripts/lib/packages.sh

if [ "$(id -u)" != 0 ]; then
    echo "$0 makes a root file system, so it must run as root" >&2
    exit 2
fi
install_packages fresh-root
release=${VAGUS_DEBIAN:-bookworm}

# make_root FOLDER [DEBOOTSTRAP OPTION...]
make_root() {
    echo "Installing Debian $release in $1"
    debootstrap --variant=minbase "${@:2}" "$release" "$1" >/dev/null

    # Its downloads take this machine's way out, so it trusts the same local authorities.
    [ ! -d /usr/local/share/ca-certificates ] ||
        cp -r --parents /usr/local/share/ca-certificates "$1"
    cp /etc/hosts "$1/etc"

    # Syncing each file would take most of the time, and this root need not survive a crash.
    echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/throw-away"
}

# in_root FOLDER COMMAND...: with this machine's network, and no services. All ends with COMMAND.
# It is no chroot, which the tests' own namespaces would leave.
in_root() {
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child sh -ec '
        mount --bind "$0" "$0"
        cd "$0"
        mount -t proc proc proc
        mount --rbind /sys sys
        mount --rbind /dev dev
        pivot_root . mnt
        umount --lazy /mnt
        env --ignore-environment HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"' "$@"
}
