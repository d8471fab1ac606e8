"""A real sshd, from the package that scripts/fetch-peers has unpacked. It needs real root."""
import shutil
from pathlib import Path
from typing import Mapping

from harness.hosts import Machine
from harness.peers import PEERS, peer
from harness.processes import Daemon


def start_sshd(machine: Machine, authorized: Path, variables: Mapping[str, str]) -> Daemon:
    """Lets in whoever has the key whose public half is `authorized`, and gives them `variables`.
    Its own public key is `host_key.pub` in the machine's folder."""
    folder = machine.folder
    shutil.copy(authorized, folder / "authorized")
    machine.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host_key")

    # Debian 13's starts these helpers, and Debian 12's knows neither them nor their settings.
    helpers = "\n".join(f"Sshd{name.title()}Path {path}" for name in ("session", "auth")
                        if (path := PEERS / f"usr/lib/openssh/sshd-{name}").exists())
    (folder / "sshd_config").write_text(f"""
        {helpers}
        HostKey {folder}/host_key
        AuthorizedKeysFile {folder}/authorized
        StrictModes no
        PidFile none
        KexAlgorithms curve25519-sha256
        SetEnv {" ".join(f'"{name}={value}"' for name, value in variables.items())}
    """)

    # Its installation would have made this account and this folder.
    accounts = Path("/etc/passwd").read_text() + "sshd:x:61099:65534::/run/sshd:/bin/false\n"
    (folder / "passwd").write_text(accounts)
    machine.run("mount", "--bind", "passwd", "/etc/passwd")
    Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)

    daemon = machine.start(*peer("sshd"), "-D", "-e", "-f", folder / "sshd_config")
    daemon.wait_for_log("Server listening on")
    return daemon
