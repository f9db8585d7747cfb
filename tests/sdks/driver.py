"""Carries out the operations of tests/e2e/sdks/driver.rs with the Python SDK.

The argument is `blocking` or `asyncio`. Blocking calls run on threads, so that they overlap too.
"""

import asyncio
import json
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

import tabwire

IS_BLOCKING = sys.argv[1] == "blocking"


def snake_case(name: str) -> str:
    return (
        "from_" if name == "from" else re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", name)
    )


def keywords(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {snake_case(name): value for name, value in arguments.items()}


def send(message: object) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


async def run(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if IS_BLOCKING:
        return await asyncio.to_thread(function, *args, **kwargs)
    return await function(*args, **kwargs)


class Driver:
    browser: Any
    unsubscribe: Callable[[], None]

    async def perform(self, operation: list[Any]) -> Any:
        match operation:
            case ["connect", options]:
                options["timeout"] = options.pop("timeoutMs") / 1000
                connect = tabwire.connect if IS_BLOCKING else tabwire.aio.connect
                self.browser = await run(connect, **keywords(options))
            case ["subscribe"]:
                self.unsubscribe = self.browser.client.on_notification(send)
            case ["unsubscribe"]:
                self.unsubscribe()
            case ["request", method, params]:
                return await run(self.browser.client.request, method, params)
            case ["bridge", method, required, optional]:
                call = getattr(self.browser.client, snake_case(method))
                return await run(call, *(value for _, value in required), **keywords(optional))
            case ["page", tab_id, tool, arguments]:
                page = (self.browser if tab_id is None else self.browser.tab(tab_id)).page
                return await run(getattr(page, tool), **keywords(arguments))
            case ["newTab"]:
                return (await run(self.browser.new_tab)).id
            case ["innerText", tab_id, selector, timeout_ms]:
                locator = self.browser.tab(tab_id).playwright.locator(selector)
                return await run(locator.inner_text, timeout_ms=timeout_ms)
            case ["tab", tab_id, helper, *args]:
                return await run(getattr(self.browser.tab(tab_id), snake_case(helper)), *args)
            case ["routine", name, inputs, is_dry]:
                return await run(self.browser.client.run_routine, name, inputs, dry_run=is_dry)
            case ["finish"] if IS_BLOCKING:
                with self.browser:
                    pass
            case ["finish"]:
                async with self.browser:
                    pass
            case ["close"]:
                await run(self.browser.close)
            case _:
                raise ValueError(operation)
        return None

    async def answer(self, line: str) -> None:
        number, *operation = json.loads(line)
        try:
            send({"id": number, "result": await self.perform(operation)})
        except tabwire.TabwireError as error:
            send({"id": number, "error": {"kind": error.kind, "message": str(error)}})
        except Exception as error:  # noqa: BLE001
            send({"id": number, "error": {"kind": "untyped", "message": repr(error)}})


async def main() -> None:
    driver = Driver()
    async with asyncio.TaskGroup() as tasks:
        while line := await asyncio.to_thread(sys.stdin.readline):
            tasks.create_task(driver.answer(line))


asyncio.run(main())
