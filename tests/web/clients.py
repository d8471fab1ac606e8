"""Clients that are slow, or many."""
import resource
import socket
import time

from harness.cluster import HTTP_PORT


def allow_many():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def send_request(client, path):
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())


def ask(path, window=None):
    """A client that has sent its request, and reads nothing yet."""
    client = socket.socket()
    if window:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    client.settimeout(60)
    client.connect(("127.0.0.1", HTTP_PORT))
    send_request(client, path)
    return client


def read_until(client, text):
    heard, deadline = b"", time.monotonic() + 60
    while text not in heard:
        assert time.monotonic() < deadline, f"it never said {text}, only {heard}"
        more = client.recv(4096)
        assert more, f"it hung up after {heard}"
        heard += more
    return heard


def status_of(client):
    return int(read_until(client, b"\r\n").split()[1])
