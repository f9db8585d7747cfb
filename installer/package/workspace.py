"""What Cargo knows about tabwire, and the notices of the libraries in it."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from binary import PackageError

ROOT = Path(__file__).resolve().parents[2]
WASM = "wasm32-unknown-unknown"
NOTICE_FILE = re.compile(r"(?i)((un)?licen[cs]e|copying|copyright|notice)(?!.*\.(rs|py|sh)$)")
HEADING = """\
tabwire contains the Rust standard library (MIT OR Apache-2.0, copyright The Rust Project
Contributors, https://github.com/rust-lang/rust) and the libraries below, all unchanged. The source
of each is published on crates.io under its name and version.
"""


class Workspace:
    """As it is built for one target."""

    def __init__(self, target: str) -> None:
        platforms = ["--filter-platform", target, "--filter-platform", WASM]
        packages = json.loads(cargo("metadata", "--format-version", "1", *platforms))["packages"]
        self.packages = {(package["name"], package["version"]): package for package in packages}
        self.tabwire = next(package for package in packages if package["name"] == "tabwire")
        self.in_extension = linked("tabwire-extension", WASM)
        self.in_binary = linked("tabwire", target) | self.in_extension

    def notices(self, libraries: set[tuple[str, str]]) -> bytes:
        """A list of the libraries, and each text once, under the names of those that have it."""
        listed, texts = [], {}
        for name, version in sorted(libraries):
            package = self.packages[name, version]
            if not package["source"]:
                continue
            facts = [package["license"], *package["authors"], package["repository"]]
            listed.append(f"{name} {version}: {'; '.join(filter(None, facts))}")
            for text in self.texts_of(package):
                texts.setdefault(text, []).append(f"{name} {version}")
        sections = [
            f"{'=' * 79}\nFor {', '.join(names)}\n\n{text}" for text, names in texts.items()
        ]
        return "\n".join([HEADING, *listed, "", *sections]).encode()

    def texts_of(self, package: dict[str, Any]) -> list[str]:
        """Some crates are published without the licence file of their repository."""
        repository = package["repository"]
        siblings = [
            p for p in self.packages.values() if repository and p["repository"] == repository
        ]
        for candidate in [package, *siblings]:
            if texts := notice_texts(Path(candidate["manifest_path"]).parent):
                return texts
        if "Apache-2.0" in re.split(" OR |/", package["license"] or ""):
            return [(ROOT / "LICENSE-APACHE").read_text("utf-8")]
        raise PackageError(f"found no licence text for {package['name']} {package['version']}")


def notice_texts(folder: Path) -> list[str]:
    """Those in subfolders are of the code, fonts and data that a crate has taken from others."""
    files = sorted(p for p in folder.rglob("*") if NOTICE_FILE.match(p.name) and p.is_file())
    return list(dict.fromkeys(p.read_text("utf-8", "replace").strip() + "\n" for p in files))


def linked(package: str, target: str) -> set[tuple[str, str]]:
    flags = ["--edges", "normal,no-proc-macro", "--prefix", "none", "--color", "never"]
    tree = cargo("tree", "--package", package, "--target", target, *flags)
    return set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))


def cargo(*words: str) -> str:
    command = ["cargo", *words, "--locked", "--quiet"]
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
