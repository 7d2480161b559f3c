"""What the form as a whole is warned of, found by admitting it as Enter would."""

from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.patterns import is_valid
from watchtui._core.verdicts.hints import definition_hints
from watchtui._ui.form.answers import draft_of, mask_of
from watchtui._ui.form.fields import FormFields
from watchtui._ui.form.preview.fleet import Fleet
from watchtui._ui.form.preview.sample import Sample
from watchtui._ui.form.submit import admitted
from watchtui._ui.form.widgets.field import Field
from watchtui._ui.services import FormServices


async def warnings_by_field(
    services: FormServices, inputs: FormFields, sample: Sample | None, fleet: Fleet
) -> dict[Field, list[str]]:
    """The warnings to show under each field, masked and without repeats."""
    found = [("", text) for text in sample.warnings] if sample else []
    masks = [mask_of(inputs), *([sample.mask] if sample else [])]
    try:
        draft = draft_of(inputs)
        # A fleet's members are alike, and to admit hundreds at each keystroke would be felt.
        batch = await admitted(services, fleet.first_member(draft) if fleet.columns else draft, inputs.original.stored)
        singles = (each for top in batch.watches for each in top.walk() if not each.members)
        found += [("", hint) for each in singles for hint in definition_hints(each.definition)]
        masks.append(Mask(batch.environment.secrets))
    except WatchtuiError as error:
        # Most refusals wait for Enter, as the text may be half typed. A valid regex such as [ERROR] is complete.
        key = error.keys[0] if isinstance(error, Refusal) and error.keys else ""
        if (
            isinstance(error, Refusal)
            and key in ("match", "fail_match")
            and all(map(is_valid, inputs.fields[key].texts))
        ):
            found.append((key, error.problem))
    by_field: dict[Field, list[str]] = {}
    for text, key in {text: key for key, text in found}.items():
        for mask in masks:
            text = mask.text(text)
        field = inputs.fields.get(key) if key not in KINDS else None
        by_field.setdefault(field if field and field.display else inputs.target, []).append(text)
    return by_field
