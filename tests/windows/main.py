"""One user's way with the Windows build, from the first demo to uninstall. run.sh starts it."""

import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from chromium import CHROME, EDGE, Chromium, open_chromium
from mcp_session import McpSession
from processes import running, until
from wine import Wine, host_key, new_prefix, serving

REPOSITORY = Path(__file__).resolve().parents[2]
DOWNLOADED = r"C:\downloads\tabwire.exe"
PAGE = """<!doctype html><meta charset=utf-8><title>Guest book</title><input aria-label=Name>
<button onclick="signed.value = 'Signed by ' + document.querySelector('input').value">Sign</button>
<output id=signed></output>"""


class Site(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(PAGE.encode())

    def log_message(self, *_: object) -> None:
        pass


class Computer:
    """Windows with Chrome, Edge and Opera, and a tabwire.exe that has just been downloaded."""

    def __init__(self, wine: Wine, binary: Path, tools: Path, url: str) -> None:
        self.wine, self.binary, self.tools, self.url = wine, binary, tools, url
        self.home = wine.variable("LOCALAPPDATA") + r"\tabwire"
        self.installed = self.home + r"\bin\tabwire.exe"
        self.manifest = self.home + r"\NativeMessagingHosts\dev.tabwire.host.json"
        self.temporary = wine.path(wine.variable("TEMP"))
        for source, path in [
            (binary, DOWNLOADED),
            (tools / "browser.exe", "C:/Program Files/Google/Chrome/Application/chrome.exe"),
            (tools / "browser.exe", "C:/Program Files (x86)/Microsoft/Edge/Application/msedge.exe"),
        ]:
            wine.path(path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, wine.path(path))
        wine.path(wine.variable("APPDATA") + "/Opera Software/Opera Stable").mkdir(parents=True)

    def tabwire(self, *arguments: str) -> str:
        return self.wine.ok(self.installed, *arguments)

    def keys(self) -> list[str | None]:
        return [self.wine.default_value(host_key(vendor)) for vendor in (CHROME, EDGE)]

    def broken_links(self) -> dict[str, str]:
        checks = json.loads(self.wine.run(self.installed, "doctor", "--json").stdout)
        return {it["link"]: f"{it['finding']} {it['fix']}" for it in checks if it["fix"]}

    def await_host(self) -> None:
        command = [self.installed, "info", "--session-id", "probe"]
        until("a host answers", lambda: self.wine.run(*command).returncode == 0)

    @contextmanager
    def mcp(self) -> Iterator[McpSession]:
        """A server that is connected to the host, and has the page open."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command, log = ["wine", self.installed, "mcp"], self.wine.prefix.parent / "mcp.log"
        options = {"env": self.wine.environment, "cwd": self.wine.path("C:/downloads"), **pipes}
        with running(command, log, **options) as server:
            session = McpSession(server)
            call(session, "navigate", url=self.url)
            yield session
            server.communicate(timeout=60)

    def demo(self) -> None:
        """Runs the demo, with Chromium in the place of the browser that it launches."""
        with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
            listener.settimeout(120)
            port = str(listener.getsockname()[1])
            demo = pool.submit(self.wine.ok, DOWNLOADED, "demo", "--headless", BROWSER_PORT=port)
            link = listener.accept()[0]
            command, home, run = link.makefile().readline().strip().split("\t")
            assert "msedge.exe" in command and "skip-compat-layer-relaunch" in command, command
            extension = re.search(r"--load-extension=([^ \"]+)", command)
            assert extension, command
            variables = {"TABWIRE_HOME": home, "TABWIRE_SOCKET_DIR": run}
            browser = open_chromium(self.wine, EDGE, extension[1], **variables)
            with link, browser, suppress(ConnectionResetError):
                link.recv(1)
            assert "Signed by Ada Lovelace" in demo.result()
        assert not (left := list(self.temporary.glob("tabwire-*"))), left


def call(session: McpSession, tool: str, **arguments: object) -> str:
    result = session.call(tool, arguments)
    assert not result.failed, result
    return result.text


def has_exited(pid: int) -> bool:
    with suppress(FileNotFoundError, ProcessLookupError):
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    return True


def a_demo_before_setup_takes_edge_and_leaves_nothing(pc: Computer) -> None:
    pc.demo()
    assert pc.keys() == [None, None] and not pc.wine.path(pc.home).exists()


def setup_writes_the_registry_keys(pc: Computer) -> None:
    report = json.loads(pc.wine.ok(DOWNLOADED, "setup", "--json"))
    names = [browser["name"] for browser in report["browsers"]]
    assert names == ["Google Chrome", "Microsoft Edge", "Opera"], names
    assert pc.keys() == [pc.manifest] * 2
    assert json.loads(pc.wine.path(pc.manifest).read_text())["path"] == pc.installed


def the_demo_leaves_the_registration_alone(pc: Computer) -> None:
    pc.demo()
    assert pc.keys() == [pc.manifest] * 2


def doctor_reads_the_registry_and_policies(pc: Computer) -> None:
    broken = pc.broken_links()
    assert list(broken) == ["socket"] and "Developer mode" in broken["socket"], broken
    policies = r"HKLM\Software\Policies\Google\Chrome"
    for change in [
        [host_key(EDGE), "/ve", "/d", r"C:\gone.json"],
        [policies, "/v", "NativeMessagingUserLevelHosts", "/t", "REG_DWORD", "/d", "0"],
        [policies + r"\NativeMessagingBlocklist", "/v", "1", "/d", "*"],
    ]:
        pc.wine.ok("reg", "add", *change, "/f")
    broken = pc.broken_links()
    assert r"C:\gone.json" in broken["registration"], broken
    assert re.search("UserLevelHosts.*NativeMessagingBlocklist", broken["browser policy"]), broken
    pc.wine.ok("reg", "delete", policies, "/f")
    pc.tabwire("setup")
    assert pc.keys() == [pc.manifest] * 2


def doctor_passes_with_a_browser(pc: Computer, _: Chromium) -> None:
    assert "a background tab opened" in pc.tabwire("doctor")


def the_agent_loop_fills_in_a_page(pc: Computer, _: Chromium) -> None:
    session = ["--session-id", "loop"]
    field = re.search(r'textbox "Name" \[ref=(\w+)', pc.tabwire("goto", pc.url, *session))
    assert field
    pc.tabwire("fill", field[1], "Zoë 李", *session)
    assert "Signed by Zoë 李" in pc.tabwire("click", "--selector", "button", *session)
    pc.tabwire("screenshot", "--path", r"downloads\page.png", *session)
    assert pc.wine.path("C:/downloads/page.png").read_bytes().startswith(b"\x89PNG")


def the_commands_of_one_shell_share_a_session(pc: Computer, _: Chromium) -> None:
    steps = [f"goto {pc.url}", "fill --selector input Alan", "click --selector button"]
    lines = [f'@"{pc.installed}" {step}\r\n' for step in [*steps, "finalize-tabs"]]
    pc.wine.path("C:/sign.cmd").write_text("".join(lines))
    done = pc.wine.run("cmd", "/c", "sign.cmd")
    assert "Signed by Alan" in done.stdout, done


def mcp_fills_in_a_page(pc: Computer, _: Chromium) -> None:
    with pc.mcp() as session:
        call(session, "fill", selector="input", value="Grace")
        assert "Signed by Grace" in call(session, "click", selector="button")


def many_clients_connect_at_once(pc: Computer, _: Chromium) -> None:
    def work(name: str) -> None:
        pc.tabwire("goto", pc.url, "--session-id", name)
        pc.tabwire("fill", "--selector", "input", name, "--session-id", name)
        signed = pc.tabwire("click", "--selector", "button", "--session-id", name)
        assert f"Signed by {name}" in signed, signed
        pc.tabwire("finalize-tabs", "--session-id", name)

    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda n: pc.tabwire("ping", "--session-id", f"s{n}"), range(16))
        assert all("pong" in answer for answer in answers)
        list(pool.map(work, ["one", "two", "three", "four"]))
    assert pc.wine.ok(pc.tools / "clients.exe").strip() == "32 answers"


def a_killed_host_has_a_successor(pc: Computer, chrome: Chromium) -> None:
    with pc.mcp() as session:
        killed = chrome.hosts()[-1]
        os.kill(killed, signal.SIGKILL)
        until("the host is dead", lambda: has_exited(killed))
        pc.await_host()
        assert chrome.hosts()[-1] != killed
        assert "Sign" in call(session, "snapshot")
        assert "Signed by Zoë 李" in pc.tabwire("snapshot", "--session-id", "loop")


def two_upgrades_pass_while_old_versions_run(pc: Computer, chrome: Chromium) -> None:
    def upgrade(mark: bytes) -> None:
        old_host, binary = chrome.hosts()[-1], pc.binary.read_bytes() + mark
        pc.wine.path(DOWNLOADED).write_bytes(binary)
        pc.wine.ok(DOWNLOADED, "setup")
        assert pc.wine.path(pc.installed).read_bytes() == binary
        until("the old host has exited", lambda: has_exited(old_host))
        pc.await_host()

    with pc.mcp() as first:
        upgrade(b"1")
        with pc.mcp() as second:
            upgrade(b"2")
            assert len(list(pc.wine.path(pc.installed).parent.glob("*.old"))) == 2
            assert "Sign" in call(first, "snapshot") and "Sign" in call(second, "snapshot")
    assert pc.broken_links() == {}


def the_host_exits_with_a_client_connected(pc: Computer, chrome: Chromium) -> None:
    with pc.mcp() as session:
        host = chrome.hosts()[-1]
        # A browser that is killed sends the host no signal, like Chrome on Windows when it closes.
        os.kill(chrome.pid, signal.SIGKILL)
        until("the host has exited", lambda: has_exited(host), seconds=20)
        assert not list(pc.wine.path(pc.home + "/run").glob("active.json"))
        assert session.call("snapshot", {}).failed
        with open_chromium(pc.wine, CHROME, pc.home + "/extension"):
            pc.await_host()


def uninstall_removes_the_program_that_runs_it(pc: Computer) -> None:
    pc.wine.ok(DOWNLOADED, "uninstall", TABWIRE_HOME=r"C:\another")
    assert pc.keys() == [pc.manifest] * 2
    pc.tabwire("uninstall")
    assert pc.keys() == [None, None]
    for left in (pc.manifest, pc.home + "/bin", pc.home + "/extension"):
        assert not pc.wine.path(left).exists(), left
    assert len(list(pc.temporary.glob("tabwire-retired*"))) == 1
    pc.wine.ok(DOWNLOADED, "uninstall")
    assert not (left := list(pc.temporary.glob("tabwire-*"))), left


def install_ps1_installs_an_archive_and_survives_a_failed_demo(pc: Computer) -> None:
    archive = pc.wine.prefix.parent / "an [unpacked] archive"
    archive.mkdir()
    shutil.copy(REPOSITORY / "installer/install.ps1", archive)
    # PowerShell runs on Linux here, so it reaches the binary through a script.
    binary = archive / "tabwire.exe"
    binary.write_text(f'#!/bin/sh\nexec wine {shlex.quote(DOWNLOADED)} "$@"\n')
    binary.chmod(0o755)

    def install(checksum: str, *flags: str) -> subprocess.CompletedProcess[str]:
        (archive / "SHA256SUMS").write_text(f"{checksum}  tabwire.exe\n")
        command = ["pwsh", "-NoProfile", "-File", archive / "install.ps1", *flags]
        offline = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        env = pc.wine.environment | offline
        return subprocess.run(
            command, env=env, capture_output=True, text=True, timeout=300, check=False
        )

    done = install("0" * 64)
    assert done.returncode and "is damaged" in done.stderr and pc.keys() == [None, None], done
    checksum = hashlib.sha256(binary.read_bytes()).hexdigest()
    done = install(checksum)
    assert done.returncode == 0 and "Load unpacked" in done.stdout, done
    # With no BROWSER_PORT, the browser exits at once.
    done = install(checksum, "-Demo", "-Headless")
    assert done.returncode == 1 and "it exited" in done.stderr, done
    assert re.search("The demo failed.*Load unpacked", done.stdout, re.DOTALL), done
    assert pc.keys() == [pc.manifest] * 2


def main(binary: Path, tools: Path) -> None:
    passed = 0

    def check(step: Callable[..., None], *arguments: object) -> None:
        """Each step builds on those before it, so the first failure ends the run."""
        nonlocal passed
        print(step.__name__.replace("_", " "), "...", end=" ", flush=True)
        start = time.monotonic()
        step(*arguments)
        print(f"ok, {time.monotonic() - start:.0f} s", flush=True)
        passed += 1

    site = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    shutil.rmtree(tools / "run", ignore_errors=True)
    with serving(new_prefix(tools / "run", tools)) as wine:
        pc = Computer(wine, binary, tools, f"http://127.0.0.1:{site.server_port}/")
        check(a_demo_before_setup_takes_edge_and_leaves_nothing, pc)
        check(setup_writes_the_registry_keys, pc)
        check(the_demo_leaves_the_registration_alone, pc)
        check(doctor_reads_the_registry_and_policies, pc)
        with open_chromium(wine, CHROME, pc.home + "/extension") as chrome:
            pc.await_host()
            check(doctor_passes_with_a_browser, pc, chrome)
            check(the_agent_loop_fills_in_a_page, pc, chrome)
            check(the_commands_of_one_shell_share_a_session, pc, chrome)
            check(mcp_fills_in_a_page, pc, chrome)
            check(many_clients_connect_at_once, pc, chrome)
            check(a_killed_host_has_a_successor, pc, chrome)
            check(two_upgrades_pass_while_old_versions_run, pc, chrome)
            check(the_host_exits_with_a_client_connected, pc, chrome)
        check(uninstall_removes_the_program_that_runs_it, pc)
        has_powershell = shutil.which("pwsh") is not None
        if has_powershell:
            check(install_ps1_installs_an_archive_and_survives_a_failed_demo, pc)
        else:
            print("install.ps1 is skipped: install pwsh or micromamba")
    print(f"{passed} passed, 0 failed, {int(not has_powershell)} skipped")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
