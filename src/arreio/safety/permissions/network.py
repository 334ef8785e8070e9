"""The rules `Network`, for the whole of it, and `Network(host)`."""

from collections.abc import Iterable, Sequence

from arreio.safety.permissions.decision import ALLOW, Decision, by_rule, strictest
from arreio.safety.permissions.rules import Rule

NETWORK_RULE = "Network"


def network_rules(rules: Iterable[Rule]) -> list[Rule]:
    return [rule for rule in rules if rule.tool == NETWORK_RULE]


def allows_network(rules: Sequence[Rule], by_default: bool) -> bool:
    """The host's own, whole. A rule against one host can be kept only by the proxy."""
    found = network_rules(rules)
    return not any(rule.restricts for rule in found) and (
        by_default or any(not each.specifier for each in found)
    )


def judge_host(name: str, spellings: Iterable[str], rules: Sequence[Rule], by_default: bool) -> Decision:
    matching = [rule for rule in network_rules(rules) if rule.matches_host([*spellings])]
    unruled = Decision("ask", f"it connects to {name}", (f"{NETWORK_RULE}({name})",))
    restrictions = [by_rule(rule) for rule in matching if rule.restricts]
    return strictest([*restrictions, ALLOW if matching or by_default else unruled])
