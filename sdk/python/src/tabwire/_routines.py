"""Runs a routine. The engine is in the tabwire binary, so that is started."""

import asyncio
import os
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ._errors import TabwireError
from ._folders import data_folder
from ._json import parse_object
from ._options import Settings

Inputs = Mapping[str, str | int | float | bool | os.PathLike[str]]


async def run(settings: Settings, name: str, inputs: Inputs, dry_run: bool) -> dict[str, Any]:
    route = {
        "session-id": settings.session_id,
        "socket": settings.socket_path,
        "socket-dir": settings.socket_dir,
        "browser": settings.browser,
        "profile": settings.profile,
    }
    words = ["routine", "run", "--json", *(["--dry-run"] if dry_run else [])]
    words += [f"--{flag}={value}" for flag, value in route.items() if value]
    words += [f"--set={key}={value}" for key, value in inputs.items()]
    process = await _start([*words, "--", name])
    try:
        output, complaint = await process.communicate()
    finally:
        # It then closes its tab, and lifts its limits from the session.
        with suppress(ProcessLookupError):
            process.terminate()
    outcome = parse_object(output)
    if process.returncode:
        lines = complaint.decode(errors="replace").splitlines() or ["The routine was cut off."]
        may_have_sent = process.returncode != 1 or outcome.get("mayHaveSent")
        raise TabwireError("outcome_unknown" if may_have_sent else "other", lines[-1])
    return outcome


async def _start(words: list[str]) -> asyncio.subprocess.Process:
    for program in (str(data_folder() / "bin" / "tabwire"), "tabwire"):
        try:
            return await asyncio.create_subprocess_exec(
                program, *words, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
            )
        except ValueError as cause:
            raise TabwireError("invalid_params", f"An input cannot be used: {cause}") from None
        except OSError:
            continue
    raise TabwireError("unsupported", "A routine needs the tabwire binary.", "run `tabwire setup`")
