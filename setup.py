"""Builds libvagus with CMake, and puts it into the Python package."""
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

TOP = Path(__file__).resolve().parent
NEEDED = ("build-essential cmake libevent-dev libjansson-dev libprotobuf-c-dev libprotobuf-dev "
          "libssl-dev nettle-dev pkg-config protobuf-c-compiler uthash-dev zlib1g-dev")


class BuildWithLibrary(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        package = TOP / "python" if self.editable_mode else Path(self.build_lib)
        with tempfile.TemporaryDirectory() as folder:
            try:
                subprocess.run(["cmake", "-S", str(TOP), "-B", folder, "-DVAGUS_LIBRARY_ONLY=ON",
                                "-DCMAKE_BUILD_TYPE=Release"], check=True)
                subprocess.run(["cmake", "--build", folder, "--target", "vagus",
                                "--parallel", str(len(os.sched_getaffinity(0)))], check=True)
            except (OSError, subprocess.CalledProcessError) as error:
                raise SystemExit(f"cannot build libvagus ({error}); on Debian or Ubuntu it needs:\n"
                                 f"    sudo apt install {NEEDED}") from None
            shutil.copy(Path(folder, "lib/libvagus.so"), package / "vagus")


class PlatformDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True


setup(version=re.findall(r"project\(vagus VERSION (\S+)", (TOP / "CMakeLists.txt").read_text())[0],
      packages=["vagus"], package_dir={"": "python"}, package_data={"vagus": ["py.typed"]},
      cmdclass={"build_py": BuildWithLibrary}, distclass=PlatformDistribution,
      options={"build": {"build_base": "build/wheel"}})  # build/lib is CMake's
