"""What an adapter may do."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from watchtui._core.reading import Reading
from watchtui._core.text.values import dump_json, poll_of
from watchtui._targets.target import Context


class Adapter:
    """Adapts one service's replies for one watch or call. This base class changes nothing."""

    # The arguments of the run whose reading is being adapted.
    args: Mapping[str, object] = MappingProxyType({})

    def check(self, typed: Mapping[str, object], args: Mapping[str, object], base_url: object) -> None:
        """Raise Refusal if a new watch could never work. `args` are the `typed` arguments after their rewrites."""

    def warnings(self, args: Mapping[str, object]) -> tuple[str, ...]:
        """Why a new watch with these arguments may not mean what its author thinks."""
        return ()

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        """The reading as the manifest's and the watch's conditions get it. Only a readable one is passed."""
        return reading


class FieldAdapter(Adapter):
    """Adds fields to a JSON reply. It takes none away, since a watch's own conditions may name any of them."""

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        poll = poll_of(reading.text or "")
        if isinstance(poll, Mapping) and (fields := self.further_fields(poll)):
            return replace(reading, text=dump_json({**poll, **fields}))
        return reading

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        raise NotImplementedError
