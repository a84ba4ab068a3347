"""What a command has read and found. Each fact is told once, and becomes a line for people or JSON for scripts."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from string import Formatter
from typing import Any, TypeVar

from ensemblage.cli.console import counted, listed, noting_remarks, printable, quoted, remark, say, say_aside

Facts = TypeVar("Facts")
Line = tuple[str, str]  # A topic and a text.


class _Wording(Formatter):
    """Also knows `{name:quoted}`, `{names:listed}` and `{rows:counted row}`."""

    def format_field(self, value: Any, format_spec: str) -> str:
        way, *noun = format_spec.split(" ", 1)
        ways: dict[str, Callable[..., str]] = {"quoted": quoted, "listed": listed, "counted": counted}
        return ways[way](value, *noun) if way in ways else format(value, format_spec)


@dataclass
class Account:
    is_json: bool = False
    voice: Callable[[str], None] = say
    facts: dict[str, Any] = field(default_factory=dict)  # Plain values only.

    def tell(self, topic: str, template: str, /, **facts: Any) -> None:
        """One line, made of `facts` alone. Text from the user goes among them, never in the template."""
        self.tell_lines(topic.lower(), facts, lambda facts: [(topic, _Wording().format(template, **facts))])

    def tell_lines(self, key: str, facts: Facts, wording: Callable[[Facts], Iterable[Line]]) -> None:
        self.facts[key] = facts
        for topic, text in () if self.is_json else wording(facts):
            self.voice(f"{topic:<9}{printable(text)}".rstrip())

    def remark(self, key: str, template: str, /, **facts: Any) -> None:
        """A remark on some `rows`, if there are any. Scripts get the facts either way."""
        self.facts[key] = facts
        if facts["rows"]:
            remark(_Wording().format(template, **facts))

    def tell_readings(self, readings: Mapping[str, str]) -> None:
        self.tell_lines("readings", readings, _by_reading)


@contextmanager
def accounting(as_json: bool = False, aside: bool = False) -> Iterator[Account]:
    """Lines appear as they are told, on standard error if `aside`. JSON appears at the end, and only on success."""
    account = Account(as_json, say_aside if aside else say)
    with noting_remarks() as remarks:
        yield account
    if as_json:
        say(json.dumps(account.facts | {"remarks": remarks}, allow_nan=False))


def _by_reading(readings: Mapping[str, str]) -> list[Line]:
    names: dict[str, list[str]] = {}
    for name, reading in readings.items():
        names.setdefault(reading, []).append(name)
    return [("", f"{reading}: {listed(own)}") for reading, own in names.items()]
