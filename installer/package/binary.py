"""Which system a binary is for, by its header, and what each registry calls that system."""

import platform
import re
from pathlib import Path
from typing import NamedTuple

ELF_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64"}
MACH_O_MACHINES = {0x01000007: "x86_64", 0x0100000C: "aarch64"}
PE_MACHINES = {0x8664: "x86_64", 0xAA64: "aarch64"}
VENDORS = {"linux": "unknown-linux-gnu", "darwin": "apple-darwin", "windows": "pc-windows-msvc"}
WHEEL_TAGS = {
    ("darwin", "x86_64"): "macosx_10_12_x86_64",
    ("darwin", "aarch64"): "macosx_11_0_arm64",
    ("windows", "x86_64"): "win_amd64",
    ("windows", "aarch64"): "win_arm64",
}


class PackageError(Exception):
    """Why nothing can be made."""


class Binary(NamedTuple):
    path: Path
    content: bytes
    system: str
    arch: str

    @classmethod
    def read(cls, path: Path) -> "Binary":
        content = path.read_bytes()

        def number(offset: int, size: int) -> int:
            return int.from_bytes(content[offset : offset + size], "little")

        system = arch = None
        if content.startswith(b"\x7fELF"):
            system, arch = "linux", ELF_MACHINES.get(number(18, 2))
        elif content.startswith(b"\xcf\xfa\xed\xfe"):
            system, arch = "darwin", MACH_O_MACHINES.get(number(4, 4))
        elif content.startswith(b"MZ"):
            system, arch = "windows", PE_MACHINES.get(number(number(0x3C, 4) + 4, 2))
        if not system or not arch:
            raise PackageError(f"{path} is no x86-64 or Arm64 program for Linux, macOS or Windows")
        if b"dev.tabwire.host" not in content:
            raise PackageError(f"{path} is not tabwire")
        return cls(path.resolve(), content, system, arch)

    @property
    def name(self) -> str:
        return "tabwire.exe" if self.system == "windows" else "tabwire"

    @property
    def triple(self) -> str:
        return f"{self.arch}-{VENDORS[self.system]}"

    @property
    def runs_here(self) -> bool:
        machine = platform.machine().lower()
        arch = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)
        return (self.system, self.arch) == (platform.system().lower(), arch)

    @property
    def uname(self) -> str:
        is_apple_silicon = (self.system, self.arch) == ("darwin", "aarch64")
        return f"{self.system}-{'arm64' if is_apple_silicon else self.arch}"

    @property
    def npm_os(self) -> str:
        return "win32" if self.system == "windows" else self.system

    @property
    def npm_cpu(self) -> str:
        return "x64" if self.arch == "x86_64" else "arm64"

    @property
    def wheel_tag(self) -> str:
        if self.system != "linux":
            return WHEEL_TAGS[self.system, self.arch]
        # The newest symbol version that it uses is the oldest C library that can load it.
        minors = [int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", self.content)]
        return f"manylinux_2_{max(minors)}_{self.arch}" if minors else f"linux_{self.arch}"
