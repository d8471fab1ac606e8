"""A head between private networks that reach only it."""
from harness.hosts import Machine, Network, ip
from harness.site import Site


class Edge(Site):
    """Edge(network, {"a1": 1, "a2": 1}, {"b1": 2}). The head has an address in each network, and
    forwards nothing."""

    def __init__(self, network: Network, *sides: dict[str, int]) -> None:
        super().__init__(network)
        for number, side in enumerate(sides):
            self.add_side(f"side{number}", f"10.88.{number}", side)

    def add_side(self, bridge: str, prefix: str, slots: dict[str, int]) -> None:
        self.head.run("ip", "-batch", "-", input=f"link add {bridge} type bridge\n"
                      f"address add {prefix}.254/24 dev {bridge}\nlink set {bridge} up\n")
        self.head.run("sh", "-c", "echo 0 >/proc/sys/net/ipv4/ip_forward")
        for number, (name, count) in enumerate(slots.items(), 1):
            machine = self.hosts[name] = self.network.add(name)
            self.move(machine, bridge, f"{prefix}.{number}", f"{prefix}.254")
            self.workers[name] = self.cluster.start_worker(name, machine, slots=count)

    def move(self, machine: Machine, bridge: str, address: str, gateway: str) -> None:
        hosts = self.network.hosts_file
        hosts.write_text(hosts.read_text().replace(f"{machine.address} ", f"{address} "))
        port, machine.address = f"edge-{machine.port}", address
        ip(f"link add {port} netns {self.head.holder.pid} type veth "
           f"peer name eth1 netns {machine.holder.pid}")
        self.head.run("ip", "link", "set", port, "master", bridge, "up")
        machine.run("ip", "-batch", "-", input="\n".join([
            "address flush dev eth0", "link set eth0 down", f"address add {address}/24 dev eth1",
            "link set eth1 up", f"route add default via {gateway}"]))
