"""Packet filters between test hosts."""
from harness.hosts import Host


def add_rule(host: Host, rule: str) -> None:
    """For the packets that come in to `host`."""
    host.run("nft", "add table ip wall; "
             "add chain ip wall in { type filter hook input priority 0; }; "
             f"add rule ip wall in {rule}")


def refuse_connections(host: Host, client: Host) -> None:
    """As behind NAT: `host` can still connect out."""
    add_rule(host, f"ip saddr {client.address} tcp flags & (syn | ack) == syn "
             "reject with tcp reset")


def drop_packets(host: Host, sender: Host) -> None:
    add_rule(host, f"ip saddr {sender.address} drop")
