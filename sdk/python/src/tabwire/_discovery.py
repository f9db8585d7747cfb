"""Finds a host, and finds the same profile's next host when that one has gone."""

import asyncio
import os
import time
from pathlib import Path

from ._connection import Streams, open_socket
from ._errors import no_browser
from ._folders import HostRecord, active_sockets, folder_flaw, host_records, socket_folders
from ._generated import COMEBACK_WINDOW_MS
from ._options import Settings
from ._profiles import Choice, ask_binary, choose_among

_RETRY_SECONDS = 0.025


class Finder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.choice: Choice | None = None

    async def connect(self) -> Streams:
        """Fails at once, unless the browser runs and is about to start a new host."""
        choice = self.choice or await self._choose()
        deadline = time.monotonic() + min(COMEBACK_WINDOW_MS / 1000, self._settings.timeout)
        while True:
            seen = self._records()
            _learn_instance(choice, seen)
            ours = [record for record in seen if record.instance_id == choice.instance_id]
            for path in dict.fromkeys([choice.socket_path, *(host.socket_path for host in ours)]):
                if streams := await open_socket(path):
                    choice.socket_path = path
                    self.choice = choice
                    return streams
            # A new host names its profile and then removes the old record, so a look that falls
            # between the two finds neither.
            is_coming = any(host.is_expected_back for host in ours) or self._records() != seen
            if not is_coming or time.monotonic() >= deadline:
                raise no_browser(
                    f"the profile {choice.instance_id} has no tabwire host"
                    if choice.instance_id
                    else f"nothing listens at {choice.socket_path}"
                )
            await asyncio.sleep(_RETRY_SECONDS)

    def confirm_instance(self) -> None:
        """Learns the profile of a host that had not yet met its extension when it was found."""
        if self.choice and not self.choice.instance_id:
            _learn_instance(self.choice, self._records())

    async def _choose(self) -> Choice:
        if self._settings.socket_path:
            return Choice(os.path.abspath(self._settings.socket_path))
        folders = self._folders()
        if choice := await ask_binary(self._settings):
            return choice
        connected = [
            record
            for record in host_records(folders)
            if record.is_expected_back or await _is_live(record.socket_path)
        ]
        if choice := choose_among(connected, self._settings):
            return choice
        for path in active_sockets(folders):
            if await _is_live(path):
                return Choice(path)
        raise no_browser(
            f"no tabwire host is in {folders[0]}" if folders else "no host has run yet"
        )

    def _folders(self) -> list[Path]:
        if not self._settings.socket_path:
            return socket_folders(self._settings.socket_dir)
        # A named socket is used wherever it is. Its successor is sought only in a trusted folder.
        parent = Path(self._settings.socket_path).absolute().parent
        return [] if folder_flaw(parent) else [parent]

    def _records(self) -> list[HostRecord]:
        return host_records(self._folders())


def _learn_instance(choice: Choice, records: list[HostRecord]) -> None:
    for record in records:
        if not choice.instance_id and record.socket_path == choice.socket_path:
            choice.instance_id = record.instance_id


async def _is_live(path: str) -> bool:
    if streams := await open_socket(path):
        streams[1].close()
    return streams is not None
