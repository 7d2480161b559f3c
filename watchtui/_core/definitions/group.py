"""A group's own keys: its name, policy, bound, messages and actions. Its members are definitions of their own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.options import ENDING_KEYS, GROUP_KEYS, OPTION_FOR, POLICY_KEYS
from watchtui._core.definitions.parse import parse_common_keys
from watchtui._core.errors import Refusal
from watchtui._core.membership import GroupPolicy
from watchtui._core.parsing.fields import Fields, word
from watchtui._core.text.plurals import counted
from watchtui._core.text.shares import Share

_PACE_KEYS = ("parallel", "waves", "max_failures")


class GroupSpec(NamedTuple):
    """The keys of a group's policy that were given, as their options have read them."""

    given: Mapping[str, Any]

    def applied_to(self, policy: GroupPolicy) -> GroupPolicy:
        """With percentages worked out for the group's size. Raises Refusal if its members are too few."""
        need, total = self.given.get("need", Share()), policy.total
        budget = self.given.get("max_failures", Share()).of(total)
        if (need.number or 0) > total:
            raise Refusal(f"{need.number} can't hold of {counted(total, 'member')}", key="need")
        if budget >= total:
            problem = f"must be fewer than the {counted(total, 'member')}, or the group would hold though none did"
            raise Refusal(problem, key="max_failures")
        return policy._replace(
            need=need.number,
            percent=need.percent,
            fail_fast=self.given.get("fail_fast", False),
            parallel=max(self.given["parallel"].of(total), 1) if "parallel" in self.given else None,
            max_failures=budget,
        )


def define_group(node: object, add_context: AddContext) -> Definition:
    """`node` has GROUP_KEYS, and its form under the key `group`. The definition's `kind` is that form."""
    fields = Fields(node, (*GROUP_KEYS, "group"))
    form = fields.need("group", word)
    for key in ("need", *_PACE_KEYS):
        if key in fields and form == "steps":
            raise fields.refusal("goes with all or each; steps run one at a time, and every one must hold", key)
        if key in fields and key != "need" and "need" in fields:
            problem = (
                f"can't stand beside {key}, since it would leave members out; to allow for failures, give max_failures"
            )
            raise fields.refusal(problem, "need")
    given = {key: fields.need(key, read) for key in POLICY_KEYS if key in fields and (read := OPTION_FOR[key].read)}
    return parse_common_keys(fields, add_context, form, GroupSpec(given), form)


def define_ending(keys: Mapping[str, Any], add_context: AddContext) -> Definition:
    """Of any stored definition, the part that words and delivers a verdict which no poll gave."""
    given = {key: value for key, value in {**add_context.preset, **keys}.items() if key in ENDING_KEYS}
    for key in ("message", "fail_message"):
        if isinstance(given.get(key), list):  # without a reading, no `when` applies
            given[key] = [case for case in given[key] if "when" not in Fields(case)]
    return parse_common_keys(Fields(given), replace(add_context, preset={}), "all", GroupSpec({}), "all")
