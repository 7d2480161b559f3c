"""The `serve` kind of target: a job that must stay up."""

from typing import NamedTuple

from watchtui._core.kinds import exec
from watchtui._core.kinds.command import in_one_line


class ServeSpec(NamedTuple):
    """A server's command."""

    # Shell text, or argv.
    run: str | tuple[str, ...]


KIND = exec.KIND._replace(
    name="serve",
    noun="a server",
    help="Start a server, and leave it running once it is ready.",
    example="npm run dev",
    spec=ServeSpec,
    parse=lambda fields: ServeSpec(fields.need("run", exec.text_or_argv)),
    describe=lambda spec: in_one_line(spec.run),
    options=(),
    facts_prefix="exec",
    needs_until=lambda spec: (
        "nothing says when this server is ready; give a line that it prints, as in contains: Listening, "
        "or a target beside it, as in tcp: localhost:8080"
    ),
    side_effect=lambda spec: "This starts a server once the watch is added",
)
