"""The reader of `call`: calling a function of the program that waits, in the thread or the loop where it belongs."""

import asyncio
import contextvars
import inspect
import os
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from enum import Enum
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from watchtui._api.call_values import as_text, in_words
from watchtui._api.engine_thread import EngineThread
from watchtui._core.conditions.read_paths import FieldPath
from watchtui._core.kinds.call import CallSpec, PythonFunction
from watchtui._core.reading import Cause, Reading
from watchtui._system.threads import in_thread
from watchtui._targets.target import Context

__tracebackhide__ = True

Test = Callable[[Any], object]


class _Outcome(NamedTuple):
    """What a function returned or raised. A future can't carry every exception, such as StopIteration."""

    value: Any = None
    error: BaseException | None = None


class Call(PythonFunction):
    """A function with its `until` and `fail_when` functions, and what it last returned or raised."""

    def __init__(
        self,
        function: Callable[[], object],
        until: Test | None,
        fail_when: Test | None,
        engine: EngineThread[Any],
        *,
        inline: bool,
    ) -> None:
        self.name = _name_of(function)
        self.value: object = None
        self.error: BaseException | None = None
        # The fields that conditions read. A property is evaluated only if it is among them.
        self.wanted: list[FieldPath] = []
        self._function, self._until, self._fail_when, self._engine = function, until, fail_when, engine
        self._inline = inline or bool(engine.caller_loop and inspect.iscoroutinefunction(function))
        self._inbox: SimpleQueue[Callable[[], None] | None] | None = None

    async def read(self, *, needs_truth: bool) -> Reading:
        value, error = await self._run(self._function)
        if not error:
            shown, error = await self._run(lambda: (as_text(value, self.wanted), in_words(value)))
        if error and (isinstance(error, NameError) or not isinstance(error, Exception)):
            await self._raise_at_once(error)
        if error:
            self.error = error
            return Reading.failed(Cause.DOWN, ": ".join(filter(None, [type(error).__name__, str(error)])))
        self.value = value
        facts, summary, doubt = {}, f"returned {shown[1]}", None
        if self._fail_when:
            facts["fails"] = await self._is_true(self._fail_when, value)
        if needs_truth and not facts.get("fails"):
            facts["holds"] = await self._is_true(self._until or _truth, value)
        if needs_truth and not self._until:
            summary += "; return True when it holds" * (value is None)
            doubt = _doubt_of_truth(value)
        return Reading(text=shown[0], facts=facts, summary=summary, doubt=doubt)

    def close(self) -> None:
        if self._inbox:
            self._inbox.put(None)

    async def _is_true(self, test: Test, value: object) -> bool:
        answer, error = await self._run(partial(test, value))
        if not (error or isinstance(answer, bool)):
            answer, error = await self._run(partial(bool, answer))
        if error:
            await self._raise_at_once(error)
        return bool(answer)

    async def _raise_at_once(self, error: BaseException) -> None:
        self._engine.abort(error)
        await asyncio.Future()  # until the cancel arrives, so that this poll decides nothing

    async def _run(self, function: Callable[[], object]) -> _Outcome:
        """A call that is given up while an earlier one hangs is never made."""
        future: Future[_Outcome] = Future()

        def errand() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(_Outcome(function()))
                except BaseException as error:
                    if self._inline and isinstance(error, KeyboardInterrupt):
                        raise  # the caller cancels the work, as at any other moment
                    future.set_result(_Outcome(error=error))

        if self._inline:
            self._engine.at_caller(errand)
        else:
            self._in_helper_thread(errand)
        outcome = await asyncio.wrap_future(future)
        if not inspect.isawaitable(outcome.value):
            return outcome
        loop = self._engine.caller_loop or asyncio.get_running_loop()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(outcome.value), loop))

    def _in_helper_thread(self, errand: Callable[[], None]) -> None:
        if self._inbox is None:
            inbox = self._inbox = SimpleQueue()

            def serve() -> None:
                while errand := inbox.get():
                    errand()

            in_thread(partial(contextvars.copy_context().run, serve))
        self._inbox.put(errand)


class CallTarget:
    """The reader. Its `Call` outlasts it, so that every poll of a watch is made in the same thread."""

    def __init__(self, spec: CallSpec, context: Context) -> None:
        assert isinstance(spec.function, Call)
        self._call, self._needs_truth = spec.function, "call.holds" in context.names

    async def read(self) -> Reading:
        return await self._call.read(needs_truth=self._needs_truth)

    async def close(self) -> None:
        pass


async def _awaited(awaitable: Awaitable[object]) -> _Outcome:
    try:
        return _Outcome(await awaitable)
    except BaseException as error:
        return _Outcome(error=error)


def _truth(value: object) -> bool:
    return bool(value.value if isinstance(value, Enum) else value)


def _doubt_of_truth(value: object) -> str | None:
    """Some values are true whatever they say."""
    if isinstance(value, Enum) and isinstance(value.value, bool):
        return None
    if isinstance(value, str | bytes | Enum):
        what = "an enum" if isinstance(value, Enum) else "text"
        return f'{what} is true whatever it says; give until, as in until=lambda value: value == "done", or until=bool'
    if inspect.isroutine(value) or isinstance(value, Iterator):
        return "a function or an iterator is always true; call it or read it, or give until=bool"
    return None


def _name_of(function: Callable[[], object]) -> str:
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__name__", type(function).__name__)
    if name == "<lambda>":
        return f"lambda at {os.path.basename(function.__code__.co_filename)}:{function.__code__.co_firstlineno}"
    return f"{name}()"
