"""Each kind of release file, as its name and its content."""

import base64
import gzip
import hashlib
import io
import json
import os
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

from binary import Binary, PackageError
from workspace import ROOT, Workspace

Files = dict[str, bytes]
Made = tuple[str, bytes]

# The SDKs' packages are named tabwire.
PACKAGE = "tabwire-cli"
NOTICES = "THIRD-PARTY-NOTICES.txt"
PROGRAMS = {"tabwire", "tabwire.exe", "install.sh"}
# The earliest time that a zip file can hold. With a fixed one, the same input gives the same bytes.
TIME = 315_532_800


class Release:
    """One binary, and what goes with it."""

    def __init__(self, binary: Binary, workspace: Workspace, level: int) -> None:
        self.binary, self.workspace, self.level = binary, workspace, level
        self.version = workspace.tabwire["version"]
        self.licences = {path.name: path.read_bytes() for path in sorted(ROOT.glob("LICENSE-*"))}
        self.licences[NOTICES] = workspace.notices(workspace.in_binary)
        self.extension = self.unpack_extension() if binary.runs_here else None

    def unpack_extension(self) -> Files:
        """It comes out of the binary, so the two cannot differ."""
        with tempfile.TemporaryDirectory() as home:
            # A binary that was downloaded may have lost its mode.
            program = Path(home, self.binary.name)
            program.write_bytes(self.binary.content)
            program.chmod(0o755)
            # Unlike `setup`, this writes nothing to the Windows registry.
            command = [program, "install-manifest", "--output", Path(home, "host.json")]
            subprocess.check_output(command, env={**os.environ, "TABWIRE_HOME": home})
            folder = Path(home, "extension")
            paths = sorted(path for path in folder.rglob("*") if path.is_file())
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        version = json.loads(files["manifest.json"])["version_name"]
        if version != self.version:
            raise PackageError(f"{self.binary.path} is {version}, and this checkout {self.version}")
        return files


def archive(release: Release) -> Made:
    binary = release.binary
    installer = "install.ps1" if binary.system == "windows" else "install.sh"
    files = {binary.name: binary.content, installer: (ROOT / "installer" / installer).read_bytes()}
    files |= release.licences
    if release.extension:
        files["extension.zip"] = zipped(release.extension, release.level)
    sums = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    files["SHA256SUMS"] = "".join(sums).encode()
    name = f"tabwire-{release.version}-{binary.uname}"
    if binary.system == "windows":
        return f"{name}.zip", zipped(inside(name, files), release.level)
    return f"{name}.tar.gz", tarred(inside(name, files), release.level)


def npm(release: Release) -> Made:
    """The command is the binary itself, so no launcher stands between it and its signals."""
    binary, about = release.binary, release.workspace.tabwire
    name = f"{PACKAGE}-{binary.npm_os}-{binary.npm_cpu}"
    manifest = {
        "name": name,
        "version": release.version,
        "description": about["description"],
        "license": about["license"],
        "private": True,
        "os": [binary.npm_os],
        "cpu": [binary.npm_cpu],
        "bin": {"tabwire": f"bin/{binary.name}"},
    }
    files = {"package.json": encoded(manifest), f"bin/{binary.name}": binary.content}
    content = tarred(inside("package", files | release.licences), release.level)
    return f"{name}-{release.version}.tgz", content


def wheel(release: Release) -> Made:
    binary, about = release.binary, release.workspace.tabwire
    name, tag = f"{PACKAGE.replace('-', '_')}-{release.version}", f"py3-none-{binary.wheel_tag}"
    info = f"{name}.dist-info"
    files = {
        f"{name}.data/scripts/{binary.name}": binary.content,
        **inside(f"{info}/licenses", release.licences),
        f"{info}/METADATA": lines(
            "Metadata-Version: 2.4",
            f"Name: {PACKAGE}",
            f"Version: {release.version}",
            f"Summary: {about['description']}",
            f"License-Expression: {about['license']}",
            *(f"License-File: {licence}" for licence in release.licences),
            "Classifier: Private :: Do Not Upload",
        ),
        f"{info}/WHEEL": lines(
            "Wheel-Version: 1.0", "Generator: tabwire", "Root-Is-Purelib: false", f"Tag: {tag}"
        ),
    }
    records = []
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        records.append(f"{path},sha256={digest},{len(content)}")
    files[f"{info}/RECORD"] = lines(*records, f"{info}/RECORD,,")
    return f"{name}-{tag}.whl", zipped(files, release.level)


def store_zip(release: Release) -> "Made | None":
    """The Chrome Web Store refuses `key`, and a version that is not above the last one."""
    if not release.extension:
        return None
    manifest = json.loads(release.extension["manifest.json"])
    del manifest["key"]
    manifest["version"] = manifest.pop("version_name")
    notices = release.workspace.notices(release.workspace.in_extension)
    files = release.extension | release.licences
    files |= {"manifest.json": encoded(manifest), NOTICES: notices}
    return f"tabwire-{release.version}-chrome-web-store.zip", zipped(files, release.level)


def inside(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def encoded(value: object) -> bytes:
    return lines(json.dumps(value, indent=2))


def lines(*texts: str) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()


def mode(name: str) -> int:
    return 0o755 if name.rpartition("/")[2] in PROGRAMS else 0o644


def zipped(files: Files, level: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as output:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            # A regular file with a Unix mode, on whichever system this runs.
            entry.create_system, entry.external_attr = 3, (0o100000 | mode(name)) << 16
            output.writestr(entry, content, zipfile.ZIP_DEFLATED, level)
    return buffer.getvalue()


def tarred(files: Files, level: int) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as output:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(content), mode(name), TIME
            output.addfile(entry, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), level, mtime=TIME)
