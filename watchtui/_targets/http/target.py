"""The `http` kind of target."""

from collections.abc import Mapping

from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause, Reading
from watchtui._targets.http.session import Session
from watchtui._targets.target import Context


class HttpTarget:
    """Fills in the secrets anew for each poll, and fetches the URL."""

    def __init__(self, spec: HttpSpec, context: Context) -> None:
        self._spec = spec
        self._fill = context.secrets.fill
        self._session = Session(context, is_watched_url=True)
        self._may_hold_secrets = spec.body is not None or any("{" in t for t in (spec.url, *spec.headers.values()))

    async def read(self) -> Reading:
        spec = self._spec
        if self._may_hold_secrets:
            spec = spec._replace(
                url=await self._fill(spec.url),
                headers={name: await self._fill(value) for name, value in spec.headers.items()},
                body=await self._filled(spec.body),
            )
        return await self._session.fetch(spec)

    def timed_out(self, text: str) -> Reading:
        return Reading.failed(Cause.DOWN, "; ".join((text, *self._session.progress)))

    async def close(self) -> None:
        await self._session.close()

    async def _filled(self, body: object) -> object:
        """String by string, so that a quote in a secret can't break out of its place in the JSON."""
        match body:
            case str():
                return await self._fill(body)
            case Mapping():
                return {await self._filled(key): await self._filled(value) for key, value in body.items()}
            case list() | tuple():
                return [await self._filled(item) for item in body]
        return body
