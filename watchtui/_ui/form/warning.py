"""What the form as a whole is warned of, found by admitting it as Enter would."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from watchtui._core.definitions.warnings import definition_warnings
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.patterns import is_valid
from watchtui._store.rows import StoredDefinition
from watchtui._ui.form.fields import CONDITIONS, FormFields
from watchtui._ui.form.preview.sample import Sample
from watchtui._ui.form.submit import admitted
from watchtui._ui.form.widgets.field import Field

if TYPE_CHECKING:
    from watchtui._ui.app import Dashboard


async def warnings_by_field(
    app: "Dashboard", sheet: FormFields, look: Sample | None, copy_of: StoredDefinition | None
) -> dict[Field, list[str]]:
    """They are masked, and each is given once."""
    found = [("", text) for text in _of_reading(sheet, look)] if look else []
    masks = [sheet.mask(), *([look.mask] if look else [])]
    try:
        batch = await admitted(app, sheet.keys(), copy_of, sheet.bare_url())
        found += [(each.key, each.text) for each in definition_warnings(batch.watches[0].definition)]
        masks.append(Mask(batch.environment.hidden.values()))
    except WatchtuiError as error:
        # A valid regex that is refused, such as [ERROR], is no half-typed one. Other refusals wait for Enter.
        key = error.keys[0] if isinstance(error, Refusal) and error.keys else ""
        if (
            isinstance(error, Refusal)
            and key in ("match", "fail_match")
            and all(map(is_valid, sheet.fields[key].texts))
        ):
            found.append((key, error.problem))
    by_field: dict[Field, list[str]] = {}
    for text, key in {text: key for key, text in found}.items():
        for mask in masks:
            text = mask.text(text)
        field = sheet.fields.get(key) if key not in KINDS else None
        by_field.setdefault(field if field and field.display else sheet.target, []).append(text)
    return by_field


def _of_reading(sheet: FormFields, look: Sample) -> Iterator[str]:
    """The target was read without the conditions, so it can't know that its advice has been taken."""
    typed = " ".join(text for key in (*CONDITIONS, "stages") for text in sheet.fields[key].texts)
    return (text for text in look.warnings if not ("tcp.closed" in text and "tcp.closed" in typed))
