"""What every test with a virtual machine needs."""
import pytest

from harness.vm import KERNEL


@pytest.fixture(scope="session", autouse=True)
def kernel():
    if not (KERNEL / "vmlinuz").exists():
        pytest.skip("needs a kernel, which scripts/fetch-kernel unpacks on x86-64")
