"""Typer's help and its complaints about a command line, in our own words."""

from collections.abc import Iterator
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from tidings.core.parsing import FieldError, guess_or_choices, nearest
from tidings_cli.failures import BadUsage

# What an option takes, where it does not say so itself.
_VALUE_OF = {
    option: value
    for value, options in {
        "ADDRESS": "address email email-sender reply-to",
        "DURATION": "overlap",
        "ID": "id tenant user except trace",
        "JSON": "attributes data parameters preferences",
        "KEY": "cancel-key key",
        "NAME": "cause channel endpoint name priority status template topic workflow",
        "NUMBER": "phone",
        "SECONDS": "timeout",
        "TIME": "expires-at send-at since",
    }.items()
    for option in options.split()
}


def _choices(parameter: TyperOption | TyperArgument) -> list[str]:
    return [str(getattr(each, "value", each)) for each in parameter.type_descriptor.choices or ()]


def _number(parameter: TyperOption | TyperArgument) -> str | None:
    """Such as "a whole number from 1 to 1,000", if it takes a number."""
    described = parameter.type_descriptor
    kind = {int: "a whole number", float: "a number"}.get(described.annotation)
    least, most = described.parameter_info.min, described.parameter_info.max
    if kind is None or least is None:
        return kind
    return f"{kind} from {least:,} to {most:,}" if most is not None else f"{kind}, {least:,} or more"


class _Option(TyperOption):
    def display_type_rich(self, ctx: Any) -> str | None:
        if self.is_flag or self.metavar:
            return self.metavar
        fallback = "N" if _number(self) else "TEXT"
        return "|".join(_choices(self)) or _VALUE_OF.get(self.opts[0].lstrip("-"), fallback)

    def _get_number_range_help_str(self) -> str | None:
        if self.min is None:
            return None
        return f"{self.min:,} or more" if self.max is None else f"{self.min:,} to {self.max:,}"


class _Argument(TyperArgument):
    @property
    def display_name_raw(self) -> str:
        return (self.metavar or self.name).upper().strip("[].")

    def get_usage_pieces(self, ctx: Any) -> list[str]:
        name = self.display_name_raw + ("" if self.nargs == 1 else "...")
        return [name if self.required else f"[{name}]"]

    def display_type_rich(self, ctx: Any) -> str | None:
        return "|".join(_choices(self)) or None


def _options(command: TyperCommand | TyperGroup, ctx: Any) -> dict[str, TyperOption]:
    found = (each for each in command.get_params(ctx) if isinstance(each, TyperOption))
    return {name: option for option in found for name in (*option.opts, *option.secondary_opts)}


def _readable(options: dict[str, TyperOption], arguments: list[str], errors: list[FieldError]) -> list[str]:
    """The arguments that typer can go on with. It stops at the first of the rest, which go in `errors`."""
    kept, left = [], list(arguments)
    while left and left[0] != "--":
        word = left.pop(0)
        name, equals, _ = word.partition("=")
        if word == "-" or not word.startswith("-"):
            kept.append(word)
            continue
        if name not in options:
            listed = [each for each, option in options.items() if not option.hidden]
            hint = guess_or_choices(name, listed)
            repeated = any(each.message.endswith(hint) for each in errors) and not hint.endswith("?")
            errors.append(FieldError(name[:100], "is not an option" + ("" if repeated else hint)))
            if not (meant := nearest(name, listed)):
                continue
            word, name = meant + word.removeprefix(name), meant
        if options[name].is_flag and equals:
            errors.append(FieldError(name, "takes no value; give it alone, or leave it out"))
        elif options[name].is_flag or equals:
            kept.append(word)
        elif left:
            kept += [word, left.pop(0)]
        else:
            errors.append(FieldError(name, "needs a value after it"))
    return kept + left


def _bad_value(
    parameter: TyperOption | TyperArgument, error: typer.BadParameter, *, given: object
) -> FieldError:
    is_option = isinstance(parameter, TyperOption)
    name = parameter.opts[0] if is_option else parameter.display_name_raw
    choices = ", ".join(_choices(parameter))
    if given in (None, ()):
        return FieldError(name, "is required" + (f"; the choices are {choices}" if choices else ""))
    wanted = f"one of {choices}" if choices else _number(parameter)
    if wanted and _number(parameter) and "," in str(given):
        wanted += ", written without commas"
    return FieldError(name, f"must be {wanted}" if wanted else error.message)


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _reworded(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except typer.TyperException as error:
            errors = list(self._mistakes(ctx, args)) or [FieldError("", error.format_message())]
            raise BadUsage(ctx.command_path, *errors) from None

    def _mistakes(self, ctx: Any, arguments: list[str]) -> Iterator[FieldError]:
        errors: list[FieldError] = []
        readable = _readable(_options(self, ctx), arguments, errors)
        yield from errors
        values, extra, _ = self.make_parser(ctx).parse_args(readable)
        for parameter in self.get_params(ctx):
            try:
                parameter.handle_parse_result(ctx, values, extra)
            except typer.BadParameter as error:
                found = _bad_value(parameter, error, given=values.get(parameter.name))
                yield from [] if any(each.field == found.field for each in errors) else [found]
        # After an unknown option, a word that is left over may be its value.
        if extra and not errors:
            yield FieldError("", f"{extra[0][:40]} is one word too many; quote a value that has spaces")


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _reworded(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own = _options(self, ctx)
        if args and args[0].startswith("-") and args[0] not in (*own, "--"):
            advice = "is not an option here; options go after the command"
            raise BadUsage(ctx.command_path, FieldError(args[0].partition("=")[0][:100], advice))
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands:
            hint = guess_or_choices(args[0], self.commands)
            raise BadUsage(ctx.command_path, FieldError(args[0][:100], f"is not a command{hint}"))
        return super().resolve_command(ctx, args)


def _reworded(parameters: list[Any]) -> list[Any]:
    # Typer has no setting for the class of a parameter.
    for parameter in parameters:
        parameter.__class__ = _Option if isinstance(parameter, TyperOption) else _Argument
    return parameters


def in_our_words(app: typer.Typer) -> typer.Typer:
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        group.cls = _Group
        if group.typer_instance:
            in_our_words(group.typer_instance)
    return app
