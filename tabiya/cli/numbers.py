"""Refusing absurd numbers for every option, before any command or library sees them."""

import re
from decimal import Decimal, InvalidOperation

import click

LARGEST_EXPONENT, SMALLEST_EXPONENT = 12, -100

_NUMBER = re.compile(r"nan|inf|[\d_.]*\d[\d_.]*(?:e[-+]?[\d_]+)?", re.IGNORECASE)
# Some options are text that holds numbers. Their help shows them as F, N-M or 1990-2010.
_NUMERIC_METAVAR = re.compile(r"[\dFNM|.,-]+")


def takes_numbers(parameter: click.Parameter) -> bool:
    """Whether an option's value is a number, or a range of them."""
    if isinstance(parameter.type, click.types.IntParamType | click.types.FloatParamType):
        return True
    return bool(_NUMERIC_METAVAR.fullmatch(parameter.metavar or ""))


def check_numbers(command: click.Command, arguments: list[str], parent: click.Context) -> None:
    """Check the numbers as they were typed, since ``float`` would turn 1e-999999999 into 0."""
    context = click.Context(command, parent, command.name, resilient_parsing=True)
    if isinstance(command, click.Group):
        if arguments and (child := command.get_command(context, arguments[0])):
            check_numbers(child, arguments[1:], context)
        return
    typed = command.make_parser(context).parse_args(list(arguments))[0]
    for parameter in filter(takes_numbers, command.params):
        for number in _NUMBER.findall(str(typed.get(str(parameter.name), ""))):
            if not _is_usable(number):
                raise click.BadParameter(
                    f"{number[:40]} is not a usable number. Give a finite one, of ordinary size.",
                    context,
                    parameter,
                )


def _is_usable(number: str) -> bool:
    try:
        value = Decimal(number)
    except InvalidOperation:
        return (
            "e" not in number.lower()
        )  # an exponent too large to hold; other slips are the option's to tell
    return value.is_finite() and SMALLEST_EXPONENT <= value.adjusted() <= LARGEST_EXPONENT
