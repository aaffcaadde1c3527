"""Python functions as tools, described by their signatures and docstrings."""

import inspect
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

import docstring_parser
import pydantic
import pydantic_core

from ._records import Json
from ._waiting import Loops

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Marks:
    name: str | None = None
    read_only: bool = False
    open_world: bool = True


def tool(
    *, name: str | None = None, read_only: bool = False, open_world: bool = True
) -> Callable[[Function], Function]:
    """Says what a function does. Without it, a function counts as a write that reaches the outside world."""

    def mark(function: Function) -> Function:
        function.__dict__["_jevex"] = Marks(name, read_only, open_world)
        return function

    return mark


class Tool:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.marks = function, getattr(function, "_jevex", Marks())
        self.name = self.marks.name or getattr(function, "__name__", "")
        if not self.name.isidentifier():
            raise TypeError(f"{function!r} has no name; write it with `def`, or give jevex.tool a name")
        doc = docstring_parser.parse(inspect.getdoc(function) or "")
        self.description = " ".join(filter(None, [doc.short_description, doc.long_description]))
        self.about = {it.arg_name: it.description for it in doc.params if it.description}
        hints = get_type_hints(function, include_extras=True)
        fields: Json = {}
        for at, parameter in enumerate(inspect.signature(function).parameters.values()):
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{self.name}: `{parameter}` cannot be passed by name, as a tool's values are")
            if parameter.name not in hints:
                raise TypeError(f"{self.name}: give `{parameter.name}` a type annotation")
            # Under an alias, a parameter may have a name that pydantic keeps for itself, such as `json`.
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"value_{at}"] = (hints[parameter.name], pydantic.Field(default, alias=parameter.name))
        self.values = pydantic.create_model(self.name, __config__={"extra": "forbid"}, **fields)

    def definition(self) -> Json:
        schema = self.values.model_json_schema()
        for name, parameter in schema["properties"].items():
            if name in self.about:
                parameter.setdefault("description", self.about[name])
        hints = {"readOnlyHint": self.marks.read_only, "openWorldHint": self.marks.open_world}
        if self.marks.open_world:
            # Left unsaid, its results count both as private and as untrusted.
            del hints["openWorldHint"]
        return {"name": self.name, "description": self.description, "inputSchema": schema, "annotations": hints}

    def call(self, arguments: str) -> Any:
        values = self.values.model_validate_json(arguments)
        fields = self.values.model_fields
        return self.function(**{str(fields[name].alias): getattr(values, name) for name in values.model_fields_set})


class Tools:
    def __init__(self, functions: Iterable[Callable[..., Any]], loops: Loops) -> None:
        self.loops = loops
        self.by_name: dict[str, Tool] = {}
        for each in map(Tool, functions):
            if self.by_name.setdefault(each.name, each) is not each:
                raise ValueError(f"two tools are called {each.name}; give jevex.tool another name for one")

    def definitions(self) -> str:
        return json.dumps([each.definition() for each in self.by_name.values()])

    def call(self, name: str, arguments: str) -> tuple[bool, str]:
        """Whether it worked, and its result or its error."""
        try:
            result = self.loops.resolve(self.by_name[name].call(arguments))
        except Exception as error:  # noqa: BLE001 (whatever a tool raises is its error)
            return False, f"{type(error).__name__}: {error}"
        if result is None:
            return True, "Done."
        # The call has had its effect, so no odd result may make it look failed.
        return True, result if isinstance(result, str) else pydantic_core.to_json(result, fallback=str).decode()
