"""Makes the release archives and packages, and prints their paths."""

import argparse
import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import formats
from binary import Binary, PackageError
from workspace import ROOT, Workspace

KINDS = {
    "archive": formats.archive,
    "npm": formats.npm,
    "wheel": formats.wheel,
    "store": formats.store_zip,
}


def main() -> None:
    options = parse_arguments()
    built = [build("--target", target) for target in options.target]
    paths = options.binary + built or [build()]
    binaries = [Binary.read(path) for path in paths]
    if options.sign:
        if not any(binary.system == "darwin" for binary in binaries):
            raise PackageError("--sign is for macOS binaries, and there is none")
        binaries = [sign(b, options.sign) if b.system == "darwin" else b for b in binaries]
    if len({(binary.system, binary.arch) for binary in binaries}) < len(binaries):
        raise PackageError("two of the binaries are for the same system")
    options.output.mkdir(parents=True, exist_ok=True)
    for binary in binaries:
        release = formats.Release(binary, Workspace(binary.triple), level=1 if options.fast else 9)
        for kind in options.only:
            if made := KINDS[kind](release):
                save(options.output.resolve(), *made)
            else:
                print(f"No {kind} file from {binary.path}, which cannot run here", file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="installer/package.sh", description=__doc__)
    add = parser.add_argument
    many = {"action": "append", "default": []}
    add("--binary", metavar="FILE", type=Path, **many, help="pack this binary, for any system")
    add("--target", metavar="TRIPLE", **many, help="build for this Rust target, and pack that")
    add("--output", metavar="DIR", type=Path, default=ROOT / "target/dist", help="[target/dist]")
    add("--only", metavar="KINDS", type=kinds, default=list(KINDS), help=f"[{','.join(KINDS)}]")
    add("--sign", metavar="IDENTITY", help="sign macOS binaries with this codesign identity")
    add("--fast", action="store_true", help="compress less, as for a debug binary")
    return parser.parse_args()


def kinds(text: str) -> list[str]:
    if not set(text.split(",")) <= set(KINDS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(KINDS)}")
    return text.split(",")


def build(*flags: str) -> Path:
    return Path(subprocess.check_output([ROOT / "installer/build.sh", *flags], text=True).strip())


def sign(binary: Binary, identity: str) -> Binary:
    """macOS ties its grants to an unsigned build's hash, but to a signed one's identifier."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(binary.path, folder))
        flags = ["--force", "--timestamp", "--options", "runtime", "--identifier", "dev.tabwire"]
        subprocess.run(["codesign", *flags, "--sign", identity, copy], check=True)
        return binary._replace(content=copy.read_bytes())


def save(folder: Path, name: str, content: bytes) -> None:
    (folder / name).write_bytes(content)
    checksum = f"{hashlib.sha256(content).hexdigest()}  {name}\n"
    (folder / f"{name}.sha256").write_bytes(checksum.encode())
    print(folder / name)


if __name__ == "__main__":
    try:
        main()
    except (PackageError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
