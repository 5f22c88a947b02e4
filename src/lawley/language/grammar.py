"""The syntax: text to a parse tree, and errors that point at a place in the text."""

import re
from functools import cache, lru_cache

from lark import Lark, Token, Tree
from lark.exceptions import UnexpectedCharacters, UnexpectedToken

from lawley.errors import ParseError
from lawley.language.limits import MAX_LENGTH, MAX_NESTING

KEYWORDS = frozenset({"and", "or", "not", "True", "False"})
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"

# & and | bind more loosely than comparisons, as in R; SymPy's bracketed (x > 0) & (x < 1) reads the same either way.
GRAMMAR = rf"""
formula: either
range: OPEN either "," either CLOSE             -> interval
     | OPEN_SQUARE either "," either CLOSE      -> interval
     | OPEN either "," either CLOSE_SQUARE      -> interval
     | OPEN_SQUARE either "," either CLOSE_SQUARE -> interval
     | OPEN_CURLY either DOTS either "}}"       -> span
     | OPEN_CURLY member ("," member)* "}}"     -> listing
?member: either | DOTS

?either: both ((OR | BAR) both)*
?both: negation ((AND | AMPERSAND) negation)*
?negation: comparison | (NOT | TILDE) negation -> opposite
?comparison: sum (RELATION sum)*
?sum: product ((PLUS | MINUS) product)*
?product: factor ((TIMES | OVER) factor)*
?factor: postfix | postfix POWER factor -> power | (PLUS | MINUS) factor -> signed
?postfix: atom | postfix BANG -> factorial | postfix SUPERSCRIPT -> raised
?atom: NUMBER | NAME | TRUE | FALSE
     | NAME "(" (either ("," either)* ","?)? ")" -> call
     | "(" either ")" | "[" either "]" | "{{" either "}}"
     | OPEN either ("," either)+ ")" -> group

OPEN: "("
CLOSE: ")"
OPEN_SQUARE: "["
CLOSE_SQUARE: "]"
OPEN_CURLY: "{{"
OR: "or"
AND: "and"
NOT: "not"
TRUE: "True"
FALSE: "False"
BAR: /\|\|?/
AMPERSAND: /&&?/
TILDE: "~"
RELATION.2: /<=|>=|==|!=|[<>≤≥≠]/
POWER.2: /\*\*|\^/
DOTS.2: /\.\.\.?|…/
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
BANG: "!"
SUPERSCRIPT: /[⁺⁻]?[{RAISED}]+/
NUMBER: /([0-9]+(\.(?!\.)[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
NAME: /[^\W\d{RAISED}](?:[^\W{RAISED}]|[\u0300-\u036f])*|[∞√]/
%ignore " "
"""

# One character for one, so that a position in the plain text is a position in what the user typed.
_PLAIN = str.maketrans(
    dict.fromkeys("−–‐‑", "-") | dict.fromkeys("×·⋅∗∙", "*") | dict.fromkeys("÷∕⁄", "/") | {"⩽": "≤", "⩾": "≥"}
)
_SPACE = re.compile(r"[\s\u200b\ufeff]")
_BRACKET = re.compile(r"[()\[\]{}]")
_ADVICE = {
    "=": "write == to compare; a formula is only the right-hand side of an equation",
    "|": "write an absolute value as abs(x)",
    "\\": "LaTeX is not read; write a/b for \\frac{a}{b} and log(x) for \\log x",
    ".": "a point belongs only in a number; write functions by their plain names, as in log(x)",
    ",": "commas only separate arguments; write decimals with a point",
    "%": "write a percentage as a decimal, and a remainder with floor",
}
_WINDOW = 50


def pointing(text: str, position: int, what: str, reason: str) -> ParseError:
    """An error that shows the text around a position, with a caret under it."""
    start, stop = max(0, position - _WINDOW), position + _WINDOW
    before = ("... " if start else "") + text[start:position]
    line = before + text[position:stop] + (" ..." if stop < len(text) else "")
    shown = "".join(character if character.isprintable() else " " for character in line)
    return ParseError(f"Cannot read {what}: {reason}.\n    {shown}\n    {' ' * len(before)}^")


def check_name(name: str) -> None:
    """Refuse a name that could not be written in a formula."""
    if isinstance(name, str) and name in KEYWORDS:
        raise ParseError(f"{name!r} cannot be a name, because it is a word of the formula language. Choose another.")
    spelling = _parser().get_terminal("NAME").pattern.to_regexp()
    if not (isinstance(name, str) and name.isidentifier() and re.fullmatch(spelling, name)):
        raise ParseError(
            f"{name!r} cannot be a name. Use letters, digits and underscores, not starting with a digit, as in 'mu_1'."
        )


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", lexer="basic", start=["formula", "range"], maybe_placeholders=False)


class Unreadable(Exception):
    """A syntax error, before it is known what the text was meant to be."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(reason)
        self.position = position
        self.reason = reason


@lru_cache(maxsize=256)
def parse(text: str, start: str) -> Tree:
    """The tree of a "formula" or a "range". It is shared between callers, who must not change it."""
    if len(text) > MAX_LENGTH:
        raise Unreadable(MAX_LENGTH, f"it has {len(text):,} characters and the limit is {MAX_LENGTH:,}; shorten it")
    plain = _SPACE.sub(" ", text.translate(_PLAIN))
    if not plain.strip():
        raise Unreadable(0, "it is empty")
    unclosed: list[int] = []
    for bracket in _BRACKET.finditer(plain):
        if bracket[0] in "([{":
            unclosed.append(bracket.start())
        elif unclosed:
            unclosed.pop()
        if len(unclosed) > MAX_NESTING:
            raise Unreadable(bracket.start(), f"brackets nest past the limit of {MAX_NESTING}; write it more flatly")
    try:
        return _parser().parse(plain, start=start)
    except UnexpectedCharacters as error:
        reason = f"{error.char!r} has no meaning here; {_ADVICE.get(error.char, 'remove or replace it')}"
        raise Unreadable(error.pos_in_stream or 0, reason) from None
    except UnexpectedToken as error:
        raise _misplaced(error.token, plain, unclosed, start) from None


def _misplaced(token: Token, plain: str, unclosed: list[int], start: str) -> Unreadable:
    position = len(plain.rstrip()) if token.type == "$END" else token.start_pos or 0
    before = plain[:position].rstrip()
    if token.type == "$END" and unclosed:
        return Unreadable(unclosed[-1], f"this {plain[unclosed[-1]]!r} is never closed; add the closing bracket")
    if token in ("if", "else"):
        return Unreadable(position, "write cases as Piecewise((a, x > 0), (b, True))")
    if token.type in ("NAME", "NUMBER", "OPEN", "OPEN_SQUARE", "OPEN_CURLY") and before:
        if before.endswith("√"):
            return Unreadable(position, "a root needs brackets, as in sqrt(x)")
        return Unreadable(position, "an operator is missing; write * for a product (2*x) and f(x) for a function")
    if start == "range":
        return Unreadable(position, "a range is written like (0, oo), [0, 1] or, for integers, {0..oo}")
    if token.type == "$END":
        return Unreadable(position, "it ends too soon; finish the last operation")
    if token.type.startswith("CLOSE") or token == "}":
        return Unreadable(position, f"{token.value!r} closes nothing that is complete; check the brackets before it")
    return Unreadable(
        position, f"{token.value!r} cannot stand here; {_ADVICE.get(token, 'check what comes before it')}"
    )
