"""The files of /proc and /sys of a server with many devices, as the kernel's manual and Lustre's
describe them."""
from pathlib import Path

from harness.gpus import put

IB_COUNTERS = """port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets port_rcv_errors
    port_xmit_discards symbol_error port_xmit_wait link_downed""".split()
NET_HEADING = """\
Inter-|   Receive                                                |  Transmit
 face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop fifo \
colls carrier compressed
"""
NFS_OPERATIONS = """NULL GETATTR SETATTR LOOKUP ACCESS READLINK READ WRITE CREATE MKDIR SYMLINK
    MKNOD REMOVE RMDIR RENAME LINK READDIR READDIRPLUS FSSTAT FSINFO PATHCONF COMMIT""".split()


def counts(how_many: int) -> str:
    return " ".join(str(1234567 * (column + 1)) for column in range(how_many))


class Server:
    def __init__(self, folder: Path) -> None:
        self.proc, self.sys = folder / "proc", folder / "sys"
        self.settings = f'globals {{ proc_root = "{self.proc}" sys_root = "{self.sys}" }}\n'

    def rewrite(self, name: str, text: str) -> None:
        """In place, since gmond keeps the file open."""
        (self.proc / name).parent.mkdir(parents=True, exist_ok=True)
        (self.proc / name).write_text(text)

    def set_disks(self, hardware: list[str], others: list[str]) -> None:
        put(self.sys / "block", {f"{name}/device/model": "X\n" for name in hardware})
        self.rewrite("diskstats", "".join(f" 259 {minor:7} {name} {counts(17)}\n"
                                          for minor, name in enumerate(hardware + others)))

    def set_interfaces(self, hardware: list[str], others: list[str]) -> None:
        put(self.sys / "class/net", {f"{name}/device/vendor": "0x15b3\n" for name in hardware})
        self.rewrite("net/dev", NET_HEADING + "".join(f"{name:>6}: {counts(16)}\n"
                                                      for name in hardware + others))

    def set_cores(self, count: int) -> None:
        self.rewrite("stat", "".join(f"cpu{name} 200 10 60 700 15 2 3 10 4 1\n"
                                     for name in [" ", *range(count)]) + "btime 1700000000\n")

    def add_infiniband(self, name: str) -> None:
        put(self.sys / "class/infiniband" / name, {
            "board_id": "MT_0000000223\n", "fw_ver": "20.31.1014\n", "hca_type": "MT4123\n",
            "ports/1/state": "4: ACTIVE\n", "ports/1/phys_state": "5: LinkUp\n",
            "ports/1/rate": "200 Gb/sec (4X HDR)\n",
            **{f"ports/1/counters/{counter}": "7\n" for counter in IB_COUNTERS}})

    def add_package(self, number: int) -> None:
        for zone, name in (f"{number}", f"package-{number}"), (f"{number}:0", "dram"):
            put(self.sys / f"class/powercap/intel-rapl:{zone}", {
                "name": name + "\n", "energy_uj": "1000\n",
                "max_energy_range_uj": "262143328850\n"})

    def add_memory_controller(self, number: int, corrected: int = 0) -> None:
        put(self.sys / f"devices/system/edac/mc/mc{number}", {
            "ce_count": f"{corrected}\n", "ue_count": "0\n", "ce_noinfo_count": "0\n",
            "ue_noinfo_count": "0\n"})

    def set_nfs_mounts(self, *points: str) -> None:
        self.rewrite("net/rpc/nfs", "net 0 0 0 0\nrpc 1 0 1\n")
        self.rewrite("self/mountstats", "device proc mounted on /proc with fstype proc\n" + "".join(
            f"device server:/x mounted on {point} with fstype nfs statvers=1.1\n"
            f"\topts:\trw,vers=3,proto=tcp\n\tage:\t5000\n\tevents:\t{counts(27)}\n"
            f"\tbytes:\t{counts(8)}\n\tRPC iostats version: 1.1  p/v: 100003/3 (nfs)\n"
            f"\txprt:\ttcp {counts(13)}\n\tper-op statistics\n"
            + "".join(f"\t{name:>12}: {counts(9)}\n" for name in NFS_OPERATIONS) + "\n"
            for point in points))

    def add_lustre(self, name: str) -> None:
        put(self.sys / f"kernel/debug/lustre/llite/{name}-ffff96c77325c000", {
            "stats": "snapshot_time             1602841753.046578144 secs.nsecs\n"
                     "read_bytes                10 samples [bytes] 1 4096 20480\n"})
