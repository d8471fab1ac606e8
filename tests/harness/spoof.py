"""Ganglia's datagrams in the name of any host, for tests that need many hosts or odd names."""
import socket
import struct
from typing import NamedTuple, Union

Text = Union[str, bytes]
SLOPES = ["zero", "positive", "negative", "both", "unspecified", "derivative"]
METADATA, STRING, DOUBLE = 128, 133, 135


def encoded(text: Text) -> bytes:
    return text if isinstance(text, bytes) else text.encode()


def xdr(*fields: Union[int, Text]) -> bytes:
    packed = b""
    for field in fields:
        if isinstance(field, int):
            packed += struct.pack(">I", field)
        else:
            text = encoded(field)
            packed += struct.pack(">I", len(text)) + text + bytes(-len(text) % 4)
    return packed


class Metric(NamedTuple):
    name: Text
    units: Text = ""
    group: Text = ""
    title: Text = ""
    type: str = "double"
    slope: str = "both"
    tmax: int = 60
    dmax: int = 0
    family: Text = ""
    labels: tuple[tuple[str, Text], ...] = ()


class Spoof:
    """Makes the datagrams of one host."""

    def __init__(self, address: str, name: Text) -> None:
        self.identity = f"{address}:".encode() + encoded(name)

    def describe(self, metric: Metric) -> bytes:
        given = [("GROUP", metric.group), ("TITLE", metric.title), ("FAMILY", metric.family),
                 *((f"LABEL_{key}", value) for key, value in metric.labels)]
        extras = [(key, text) for key, text in given if text]
        return xdr(METADATA, self.identity, metric.name, 1, metric.type, metric.name, metric.units,
                   SLOPES.index(metric.slope), metric.tmax, metric.dmax, len(extras),
                   *(text for extra in extras for text in extra))

    def value(self, name: Text, value: Union[float, Text]) -> bytes:
        if isinstance(value, (str, bytes)):
            return xdr(STRING, self.identity, name, 1, "%s", value)
        return xdr(DOUBLE, self.identity, name, 1, "%f") + struct.pack(">d", value)

    def heartbeat(self, seconds: int) -> list[bytes]:
        """The host counts as down after four times `seconds` of silence."""
        return [self.describe(Metric("heartbeat", type="uint32", tmax=seconds)),
                self.value("heartbeat", "0")]


def send(port: int, *datagrams: bytes, address: str = "127.0.0.1") -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as channel:
        for datagram in datagrams:
            channel.sendto(datagram, (address, port))
