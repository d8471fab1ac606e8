"""GPUs that are not there: the folder behind tests/gpu/nvml_standin.c, and amdgpu's part of sysfs
as the kernel's documentation describes it."""
import os
import struct
from pathlib import Path
from typing import Any

from harness.paths import BUILD

GIB = 1 << 30


def put(folder: Path, files: dict[str, Any]) -> None:
    """Replaces each file at once. None removes it."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink(missing_ok=True)
            continue
        draft = path.parent / ".draft"
        draft.write_bytes(content if isinstance(content, bytes) else str(content).encode())
        draft.replace(path)


class Nvidia:
    def __init__(self, folder: Path, count: int) -> None:
        self.folder = folder
        self.environment = {**os.environ, "NVML_STANDIN": str(folder),
                            "LD_LIBRARY_PATH": str(BUILD / "tests/nvml")}
        for index in range(count):
            self.set(index, use=0, memory_use=0, memory_used=0, memory_total=80 * GIB, celsius=31,
                     milliwatts=71500, limit_milliwatts=700000, sm_clock=345, memory_clock=2619,
                     reasons=1, corrected=0, uncorrected=0, processes="",
                     uuid=f"GPU-{index:x}f3a1c22-9d41-7e55-b0c3-5a6e8d7f9012")

    def set(self, index: int, **answers: Any) -> None:
        put(self.folder / str(index), answers)

    def compute(self, index: int, *processes: tuple[int, int, int]) -> None:
        """Each is a process number, its bytes, and its percent of the GPU."""
        self.set(index, use=sum(use for _, _, use in processes),
                 processes="".join(f"{pid} {memory} {use}\n" for pid, memory, use in processes))


def amd_metrics_table(throttle_status: int) -> bytes:
    """struct gpu_metrics_v1_3, with the fields before and after the status all ones."""
    before = struct.pack("<HBB10H2Q14H", 120, 1, 3, *[0xffff] * 10, 1, 1, *[0xffff] * 14)
    return (before + struct.pack("<I", throttle_status)).ljust(120, b"\xff")


class Amd:
    def __init__(self, sys: Path, count: int) -> None:
        self.sys = sys
        self.kfd = sys / "class/kfd/kfd"
        (self.kfd / "proc").mkdir(parents=True)
        put(self.kfd / "topology/nodes/0",
            {"gpu_id": "0\n", "properties": "cpu_cores_count 64\nsimd_count 0\n"})
        for index in range(count):
            put(self.kfd / f"topology/nodes/{index + 1}", {
                "gpu_id": f"{self.kfd_id(index)}\n",
                "properties": f"cpu_cores_count 0\nsimd_count 416\ndrm_render_minor {128 + index}\n"
                              f"unique_id {0xabc0 + index}\n"})
            put(self.device(index), {
                "gpu_busy_percent": "0\n", "mem_busy_percent": "0\n",
                "mem_info_vram_used": "11005952\n", "mem_info_vram_total": f"{64 * GIB}\n",
                "gpu_metrics": amd_metrics_table(0), "ras/features": "feature mask: 0x3fff\n",
                "ras/umc_err_count": "ue: 0\nce: 0\n", "ras/gfx_err_count": "ue: 0\nce: 0\n"})
            put(self.device(index) / f"hwmon/hwmon{index + 3}", {
                "temp1_input": "38000\n", "temp2_input": "44000\n", "power1_average": "42000000\n",
                "power1_cap": "300000000\n", "freq1_input": "800000000\n",
                "freq2_input": "1600000000\n"})

    @staticmethod
    def kfd_id(index: int) -> int:
        return 40000 + 1111 * index

    def device(self, index: int) -> Path:
        return self.sys / f"class/drm/renderD{128 + index}/device"

    def compute(self, index: int, pid: int, memory: int, use: int) -> None:
        put(self.device(index), {"gpu_busy_percent": f"{use}\n"})
        put(self.kfd / f"proc/{pid}", {f"vram_{self.kfd_id(index)}": f"{memory}\n",
                                       "queues/0/gpuid": self.kfd_id(index)})
