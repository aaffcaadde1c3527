"""Python functions as tools, described by their signatures and docstrings."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar, cast, get_type_hints, overload

import docstring_parser
import pydantic
from pydantic.fields import FieldInfo

from ._records import Json

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Marks:
    owner: object = None
    name: str | None = None
    read_only: bool = False
    open_world: bool = True


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *, name: str | None = None, read_only: bool = False, open_world: bool = True
) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, *, name: str | None = None, read_only: bool = False, open_world: bool = True) -> Any:
    """Says what a function does. Without it, a function counts as a write that reaches the outside world."""

    def mark(function: Function) -> Function:
        @functools.wraps(function)
        def marked(*values: Any, **named: Any) -> Any:
            return function(*values, **named)

        marked.__dict__["_jevex"] = Marks(marked, name, read_only, open_world)
        return cast(Function, marked)

    return mark if function is None else mark(function)


def marks_of(function: Callable[..., Any]) -> Marks:
    """`functools.wraps` copies marks to a function that may do more, so they hold only for their owner."""
    marks = getattr(function, "_jevex", Marks())
    return marks if marks.owner is getattr(function, "__func__", function) else Marks()


def innermost(function: Any) -> tuple[Any, set[str]]:
    """The function that has the docstring, and the parameters that a `partial` has already given."""
    function, given = inspect.unwrap(function), set[str]()
    while isinstance(function, functools.partial):
        given |= function.keywords.keys()
        function = inspect.unwrap(function.func)
    return function, given


class Tool:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.marks = function, marks_of(function)
        inner, given = innermost(function)
        self.name = self.marks.name or getattr(inner, "__name__", "")
        if not self.name.isidentifier():
            raise TypeError(f"{function!r} has no name; write it with `def`, or give jevex.tool a name")
        doc = docstring_parser.parse(inspect.getdoc(inner) or "")
        self.description = " ".join(filter(None, [doc.short_description, doc.long_description]))
        self.about = {it.arg_name: it.description for it in doc.params if it.description}
        parameters = [it for it in inspect.signature(function).parameters.values() if it.name not in given]
        names = vars(inspect.getmodule(inner) or SimpleNamespace())
        fields: Json = {f"value_{at}": self.field(parameter, names) for at, parameter in enumerate(parameters)}
        self.values = pydantic.create_model(self.name, __config__={"extra": "forbid"}, **fields)

    def field(self, parameter: inspect.Parameter, names: Json) -> tuple[Any, Any]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{self.name}: `{parameter}` cannot be passed by name, as a tool's values are")
        if parameter.annotation is parameter.empty:
            raise TypeError(f"{self.name}: give `{parameter.name}` a type annotation")
        holder = SimpleNamespace(__annotations__={"type": parameter.annotation})
        kind = get_type_hints(holder, names, include_extras=True)["type"]
        # Under an alias, a parameter may have a name that pydantic keeps for itself, such as `json`.
        alias = pydantic.Field(alias=parameter.name)
        if isinstance(parameter.default, FieldInfo):
            return Annotated[kind, parameter.default], alias
        return Annotated[kind, alias], ... if parameter.default is parameter.empty else parameter.default

    def definition(self) -> Json:
        schema = self.values.model_json_schema()
        for name, parameter in schema["properties"].items():
            if name in self.about:
                parameter.setdefault("description", self.about[name])
        hints = {"readOnlyHint": self.marks.read_only}
        # Left unsaid, its results count both as private and as written by others.
        if not self.marks.open_world:
            hints["openWorldHint"] = False
        return {"name": self.name, "description": self.description, "inputSchema": schema, "annotations": hints}

    def call(self, arguments: str) -> Any:
        values, defaults = self.values.model_validate_json(arguments), inspect.signature(self.function).parameters
        named = {}
        for key, field in self.values.model_fields.items():
            name = str(field.alias)
            if key in values.model_fields_set or isinstance(defaults[name].default, FieldInfo):
                named[name] = getattr(values, key)
        return self.function(**named)
