"""How to connect."""

import os
import uuid
from dataclasses import dataclass, field
from typing import TypedDict

from ._errors import TabwireError
from ._waits import is_positive


class Options(TypedDict, total=False):
    socket_path: str | os.PathLike[str] | None
    """Connects to this socket instead of looking for one."""
    socket_dir: str | os.PathLike[str] | None
    """Looks for hosts in this folder alone."""
    browser: str | None
    """Chooses a browser, such as `chrome`."""
    profile: str | None
    """Chooses a profile, such as `Work`."""
    session_id: str
    """Use one id for one task. The default is a new one."""
    timeout: float
    """How many seconds a call, or a wait for a page, may take. The default is 10."""


@dataclass(frozen=True)
class Settings:
    """`Options`, with the defaults filled in."""

    socket_path: str | os.PathLike[str] | None = None
    socket_dir: str | os.PathLike[str] | None = None
    browser: str | None = None
    profile: str | None = None
    session_id: str = field(default_factory=lambda: f"tabwire-{uuid.uuid4()}")
    timeout: float = 10

    def __post_init__(self) -> None:
        if not is_positive(self.timeout):
            message = f"timeout must be a positive number of seconds, not {self.timeout!r}"
            raise TabwireError("invalid_params", message)
