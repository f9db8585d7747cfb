"""Which profile a session belongs in. The rules are in the tabwire binary, so that is asked."""

import asyncio
import json
import os
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ._errors import TabwireError, timed_out
from ._folders import HostRecord, data_folder
from ._generated import COMEBACK_WINDOW_MS, SESSION_OPENERS
from ._json import as_list, as_object, parse_object
from ._options import Settings

# The binary waits for a host that is restarting.
_BINARY_SECONDS = COMEBACK_WINDOW_MS / 1000 + 10


@dataclass
class Choice:
    """Where a client is bound. A session's tabs exist in no other profile."""

    socket_path: str
    instance_id: str | None = None
    session_note: str | None = None

    def before(self, method: str) -> None:
        """Notes the session's profile for other clients, if this call begins the session."""
        if self.session_note and method in SESSION_OPENERS:
            with suppress(OSError), open(self.session_note, "w", opener=_private) as note:
                json.dump({"version": 1, "instanceId": self.instance_id}, note)

    def after(self, method: str, params: Mapping[str, object]) -> None:
        """Removes the note, if this call has ended the session."""
        if not self.session_note or method != "finalizeTabs":
            return
        if all(as_object(tab).get("status") != "handoff" for tab in as_list(params.get("keep"))):
            with suppress(OSError):
                os.unlink(self.session_note)


async def ask_binary(settings: Settings) -> Choice | None:
    """None if there is no binary to ask, or no host has named its profile."""
    values = {
        "browser": settings.browser,
        "profile": settings.profile,
        "socket-dir": settings.socket_dir and Path(settings.socket_dir),
    }
    flags = [f"--{name}={value}" for name, value in values.items() if value]
    answer = parse_object(await _run_binary([f"--session-id={settings.session_id}", *flags]))
    if error := as_object(answer.get("error")):
        raise TabwireError(error.get("kind", "other"), str(error.get("message")))
    match answer:
        case {"socketPath": str(socket_path), "instanceId": str(instance_id)}:
            note = answer.get("sessionNote")
            return Choice(socket_path, instance_id, note if isinstance(note, str) else None)
    return None


def choose_among(connected: list[HostRecord], settings: Settings) -> Choice | None:
    """What can be decided from the records alone. None if there is nothing to choose."""
    hosts = {record.instance_id.lower(): record for record in connected}
    listed = f"The connected profiles are: {', '.join(hosts) or 'none'}."
    hint = "set profile to one of these ids, or run `tabwire setup` so that names can be used"
    if settings.browser or settings.profile:
        chosen = None if settings.browser else hosts.get((settings.profile or "").lower())
        if chosen is None:
            raise TabwireError("no_such_profile", f"No profile matches. {listed}", hint)
    elif len(hosts) > 1:
        raise TabwireError("several_profiles", f"Choose a profile. {listed}", hint)
    else:
        chosen = next(iter(hosts.values()), None)
    return Choice(chosen.socket_path, chosen.instance_id) if chosen else None


async def _run_binary(flags: list[str]) -> bytes:
    for program in (str(data_folder() / "bin" / "tabwire"), "tabwire"):
        command = [program, "profiles", "--choose", *flags]
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
            )
        except ValueError as cause:
            raise TabwireError("invalid_params", f"An option cannot be used: {cause}") from None
        except (OSError, NotImplementedError):
            continue
        try:
            async with asyncio.timeout(_BINARY_SECONDS):
                return (await process.communicate())[0]
        except TimeoutError:
            raise timed_out("`tabwire profiles --choose`", _BINARY_SECONDS) from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
    return b""


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
