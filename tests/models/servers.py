"""Ollama and llama.cpp on loopback, with the models that install.sh has fetched."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from app import DIRECT, TARGET
from processes import free_port, run, running, until

INSTALLED = TARGET / "models"
OLLAMA, LLAMA_SERVER = INSTALLED / "ollama/bin/ollama", INSTALLED / "llama.cpp/bin/llama-server"
CHAT, EMBEDDER = "SmolLM2-135M-Instruct", "all-MiniLM-L6-v2"

# Ollama gives a model tools only if its template has a place for them.
TEMPLATE = """TEMPLATE \"\"\"{{ if .Tools }}<|im_start|>system
Tools: {{ range .Tools }}{{ . }}{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
\"\"\"
"""


def ask(url: str, body: Any = None) -> Any:
    with DIRECT.open(url, body and json.dumps(body).encode(), timeout=60) as response:
        return json.load(response)


def flatten(folder: Path) -> None:
    """`ollama create` loses subfolders, so the pooling's settings join the model's own."""
    if (pooling := folder / "1_Pooling").is_dir():
        config, modules = folder / "config.json", folder / "modules.json"
        settings = json.loads((pooling / "config.json").read_text())
        config.write_text(json.dumps(json.loads(config.read_text()) | settings))
        modules.write_text(modules.read_text().replace(pooling.name, "."))
        shutil.rmtree(pooling)


@contextmanager
def ollama() -> Iterator[str]:
    """It also turns the models into the GGUF files that llama.cpp reads."""
    url = f"http://127.0.0.1:{free_port()}"
    env = {"PATH": os.environ["PATH"], "HOME": str(INSTALLED), "OLLAMA_HOST": url}
    env["OLLAMA_NO_CLOUD"] = "1"
    with running([OLLAMA, "serve"], INSTALLED / "ollama.log", env=env):
        until("Ollama answers", lambda: bool(ask(f"{url}/api/version")))
        known = json.dumps(ask(f"{url}/api/tags"))
        for name, rest in [(CHAT, TEMPLATE), (EMBEDDER, "")]:
            if name not in known:
                flatten(INSTALLED / name)
                (INSTALLED / "Modelfile").write_text(
                    f"FROM ./{name}\nPARAMETER num_thread 1\n{rest}"
                )
                run([OLLAMA, "create", name], env=env, cwd=INSTALLED)
        yield url


@contextmanager
def llama_cpp(ollama_url: str, name: str, *flags: str) -> Iterator[str]:
    modelfile = ask(f"{ollama_url}/api/show", {"model": name})["modelfile"]
    (file,) = re.findall("^FROM (.*)", modelfile, re.MULTILINE)
    port = free_port()
    command = [LLAMA_SERVER, "--model", file, "--port", str(port), *flags]
    # Its threads wait for each other in a busy loop, which stalls on a loaded machine.
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with running([*command, "--threads", "1"], INSTALLED / "llama.log", env=env):
        url = f"http://127.0.0.1:{port}"
        until("llama.cpp answers", lambda: bool(ask(f"{url}/health")))
        yield url
