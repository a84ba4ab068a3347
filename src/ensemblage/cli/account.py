"""The lines in which a command tells what it has read and found."""

from collections.abc import Callable, Collection, Mapping

from ensemblage.cli.console import listed, printable, say
from ensemblage.cli.forms import Column

Voice = Callable[[str], None]


def tell(topic: str, text: str, voice: Voice = say) -> None:
    voice(f"{topic:<9}{printable(text)}")


def tell_columns(columns: Mapping[str, Column], used: Collection[str], voice: Voice = say) -> None:
    groups: dict[str, list[str]] = {}
    for name, column in columns.items():
        groups.setdefault(str(column.form) if name in used else "empty, left out", []).append(name)
    for form, names in groups.items():
        tell("", f"{form}: {listed(names)}", voice)
