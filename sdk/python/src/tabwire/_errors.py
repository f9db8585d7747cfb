"""Why a call failed."""

from ._json import as_object
from .types import ErrorKind


class TabwireError(RuntimeError):
    """A failed call. `kind` is the stable cause, and `code` is JSON-RPC's if the host sent one."""

    def __init__(
        self, kind: ErrorKind, message: str, hint: str | None = None, code: int | None = None
    ) -> None:
        super().__init__(kind, message, hint, code)
        self.kind = kind
        self.message = message
        self.hint = hint
        self.code = code

    def __str__(self) -> str:
        return f"{self.message} ({self.hint})" if self.hint else self.message


def from_reply(error: object) -> TabwireError:
    fields = as_object(error)
    data = as_object(fields.get("data"))
    message = str(fields.get("message", "The host sent an error with no message."))
    return TabwireError(data.get("kind", "other"), message, data.get("hint"), fields.get("code"))


def timed_out(what: str, seconds: float) -> TabwireError:
    return TabwireError("timeout", f"Timed out after {seconds:g}s waiting for {what}.")


def no_browser(cause: str) -> TabwireError:
    hint = "start your browser, or run `tabwire doctor` to see why"
    return TabwireError("no_browser", f"No browser is connected: {cause}.", hint)
