"""The book's interface reference: docstrings and command-line help as Markdown."""

import inspect
import re
import textwrap
from functools import cached_property
from typing import Any

import typer

from survsel.papers.pages import escape, slug

_LISTS = ("Parameters", "Attributes", "Returns")


def python_entry(name: str, thing: Any, module: str = "ss") -> str:
    """A function or class: its call, its docstring, and the public methods that survsel gives it."""
    blocks = [_heading(f"{module}.{name}"), _code(f"{module}.{name}{_signature(thing)}"), _docstring(thing)]
    for member, value in inspect.getmembers(thing, _is_own_property):
        if value.__doc__ and not member.startswith("_") and not member.endswith("_"):  # those are Attributes
            blocks += [f"**`{name}.{member}`**", _docstring(value)]
    for method, function in inspect.getmembers(thing, callable):
        ours = not method.startswith("_") and str(getattr(function, "__module__", "")).startswith("survsel.")
        if ours and inspect.getdoc(function) and not method.endswith(("_request", "_params")):
            blocks += [f"**`{name}.{method}{_signature(function)}`**", _docstring(function)]
    return "\n\n".join(blocks) + "\n"


def command_entries(app: typer.Typer) -> str:
    """Each command's usage, help and options."""
    group: Any = typer.main.get_command(app)
    blocks = []
    for name, command in group.commands.items():
        context = command.context_class(command, info_name=name)
        usage = " ".join(["survsel", name, *command.collect_usage_pieces(context)])
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        blocks += [_heading(f"survsel {name}"), _code(usage, "bash")]
        blocks += [escape(paragraph) for paragraph in (command.help or "").split("\n\n")]
        blocks.append("\n".join(f"- `{option}`: {escape(meaning)}" for option, meaning in records))
    return "\n\n".join(blocks) + "\n"


def _heading(title: str) -> str:
    """Of the second level, since the HTML's search has one entry for each of those."""
    return f"## {escape(title)} {{#{slug(title)} .unnumbered .entry}}"


def _is_own_property(member: Any) -> bool:
    """Whether it is one of survsel's own properties, such as a validation's tables."""
    if not isinstance(member, property | cached_property):
        return False
    function = member.fget if isinstance(member, property) else member.func
    return function.__module__.startswith("survsel.")


def _code(text: str, language: str = "python") -> str:
    return f"```{language}\n{textwrap.fill(text, 80, subsequent_indent='    ')}\n```"


def _signature(function: Any) -> str:
    """Without annotations: the docstring gives the types in words."""
    if inspect.isclass(function) and issubclass(function, Exception):
        return "(message)"
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    text = str(inspect.Signature([parameter for parameter in bare if parameter.name != "self"]))
    return text.replace("<factory>", "...")  # a dataclass's empty list or dict


def _docstring(thing: Any) -> str:
    text = re.sub(r":\w+:`~?", "`", inspect.getdoc(thing) or "").replace("::\n", ":\n")
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", text, flags=re.MULTILINE)
    blocks = [_prose(summary)]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        blocks.append(f"##### {title} {{.unnumbered .unlisted}}")
        blocks.append(_items(body, named=title != "Returns") if title in _LISTS else _prose(body))
    return "\n\n".join(blocks)


def _items(body: str, *, named: bool) -> str:
    items = []
    for entry in re.split(r"\n(?=\S)", body.strip()):
        head, _, meaning = entry.partition("\n")
        name, _, kind = head.partition(" : ") if named else ("", "", head)
        parts = [kind.rstrip("."), " ".join(meaning.split())]
        items.append((f"- `{name}`: " if name else "- ") + _prose(". ".join(filter(None, parts))))
    return "\n".join(items)


def _prose(text: str) -> str:
    """Keep code spans and indented blocks; elsewhere a formula's signs are not Markdown."""
    return re.sub(
        r"(^    .*$|`+[^`]+`+)|[*_^~$<@\[\]]",
        lambda m: m[1] or escape(m[0]),
        text.strip(),
        flags=re.MULTILINE,
    )
