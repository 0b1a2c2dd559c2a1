"""The options of the built-in rules, for flags and settings. It must not import pandas."""

import strategies
from strategies.rules import Option


def rule_names() -> list[str]:
    """The built-in rules."""
    return list(strategies.ALL_RULES)


def rule_options() -> dict[str, dict[str, Option]]:
    """For each option, the rules that have it and what it means in each."""
    found: dict[str, dict[str, Option]] = {}
    for rule in strategies.ALL_RULES.values():
        for name, option in rule.options().items():
            found.setdefault(name, {})[rule.name] = option
    return found
