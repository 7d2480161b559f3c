"""One poll of a definition that is not added, for `check` and the form's preview."""

from watchtui._control.admitted import Admitted, Batch
from watchtui._control.readers import Readers
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.lifecycle import begin
from watchtui._core.watch import Watch, copy_with
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets


async def try_once(
    admitted: Admitted, batch: Batch, home: Home, *, everything: bool = False
) -> tuple[Watch, Reading, Mask]:
    """It is judged as a watch's first poll would be, though no bound ends it. The reading is not masked."""
    readers, definition = Readers(home, lambda: batch.config), admitted.definition
    secrets = Secrets(batch.environment, readers.config)
    watch = copy_with(
        begin(definition, readers.now(), admitted.mask(batch.environment.hidden)), deadline=None, max_polls=None
    )
    watch = await readers.with_baseline(definition, watch, secrets, poll=False)
    watch, reading = await readers.poll_once(definition, watch, secrets, everything=everything)
    assert reading is not None
    return watch, reading, secrets.mask
