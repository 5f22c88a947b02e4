"""Users' names and text, made safe for each language."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable

_MATH = """
acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp exp10 exp2 expm1 fabs fdim finite
floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2
logb lrint lround modf nan nearbyint nextafter nexttoward pow remainder remquo rint round scalb scalbln scalbn
significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn
"""
_C_WORDS = """
alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern false float
for goto if inline int long nullptr register restrict return short signed sizeof static static_assert struct switch
thread_local true typedef typeof union unsigned void volatile while errno out result linux unix i386 complex imaginary
I NAN INFINITY HUGE HUGE_VAL HUGE_VALF HUGE_VALL MAXFLOAT NULL DECIMAL_DIG math_errhandling float_t double_t size_t
stdin stdout stderr isnan
"""
_C_LIBRARY = """
main abort abs atexit atof atoi atol bcmp bcopy bsearch bzero cabs calloc carg cimag clock conj creal div exit ffs
fopen fpclassify fprintf fputs free getchar getenv index isalpha isdigit isfinite isgreater isless isnormal labs
malloc memcmp memcpy memmove memset printf putchar puts qsort raise rand random read realloc remove rename rindex
scanf signal signbit signgam sprintf srand strcat strcmp strcpy strlen system time tolower toupper write
"""
_R_WORDS = """
if else repeat while function for next break in TRUE FALSE NULL Inf NaN NA NA_integer_ NA_real_ NA_character_
NA_complex_
"""

C_WORDS = frozenset(_C_WORDS.split())
C_FUNCTIONS = C_WORDS | {*_C_LIBRARY.split(), *(name + end for name in _MATH.split() for end in ("", "f", "l"))}
C_MACROS = re.compile(r"E[A-Z0-9]{2,}|(M|FP|FLT|DBL|LDBL|MATH)_\w+")
R_WORDS = frozenset(_R_WORDS.split())
PYTHON_WORDS = frozenset(keyword.kwlist)
PYTHON_FUNCTIONS = PYTHON_WORDS | {*dir(builtins), "np", "math", "mpmath", "special", "threading", "FunctionType"}


def _letter(character: str) -> str:
    if character.isascii():
        return character if character.isalnum() else "_"
    words = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split()
    if words[:1] == ["GREEK"] and "LETTER" in words:
        return words[-1].capitalize() if "CAPITAL" in words else words[-1].lower()
    return "" if unicodedata.combining(character) else f"u{ord(character):04x}"


def identifier(name: str) -> str:
    """Letters, digits and underscores, with a letter first.

    >>> identifier("σ²"), identifier("b (shape)"), identifier("2nd")
    ('sigma2', 'b__shape_', 'x2nd')
    """
    text = "".join(map(_letter, unicodedata.normalize("NFKD", name)))
    return text if text[:1].isalpha() else f"x{text}"


def distinct(names: Iterable[str], reserved: Collection[str], pattern: re.Pattern[str] | None = None) -> list[str]:
    """An identifier for each name, with underscores added until it is free. A name that is fine already stays."""
    names = list(names)

    def is_free(text: str) -> bool:
        return text not in reserved and not (pattern and pattern.fullmatch(text) and not text.endswith("_"))

    taken = {name for name in names if name == identifier(name) and is_free(name)}
    result: list[str] = []
    for name in names:
        text = identifier(name)
        if text != name or text in result or not is_free(text):
            while text in taken or not is_free(text):
                text += "_"
        taken.add(text)
        result.append(text)
    return result


def inert(text: str) -> str:
    """One line of ASCII that can end no comment or string: no quote, backslash, trigraph or comment mark.

    >>> inert('a */ "b"\\\\\\n σ??/')
    "a * / 'b'/ sigma? ? /"
    """
    spelled = "".join(c if " " <= c <= "~" else " " if c.isspace() or c.isascii() else _letter(c) for c in text)
    spelled = spelled.replace('"', "'").replace("\\", "/").replace("?", "? ").replace("*/", "* /").replace("/*", "/ *")
    return " ".join(spelled.split())
