"""What passes a test host's interface."""
import socket
from contextlib import contextmanager, suppress
from typing import Iterator

from harness.hosts import Machine

ETH_P_ALL, SO_RCVBUFFORCE = 3, 33
MEBIBYTE = 1 << 20


def bytes_into(host: Machine, interface: str = "eth0") -> int:
    return int(host.run("cat", f"/sys/class/net/{interface}/statistics/rx_bytes").stdout)


@contextmanager
def tapping(host: Machine, interface: str = "eth0") -> Iterator[bytearray]:
    """What the host sends and receives during the block is in the buffer afterwards."""
    heard = bytearray()
    with host.inside():
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        tap.bind((interface, ETH_P_ALL))
    with tap:
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 * MEBIBYTE)
        tap.setblocking(False)
        yield heard
        with suppress(BlockingIOError):
            while True:
                heard += tap.recv(MEBIBYTE)
