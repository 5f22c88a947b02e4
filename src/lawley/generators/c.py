"""C99 that needs only libm. All but the functions asked for is static, so generated files link together."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from lawley.generators import names
from lawley.generators.entries import Entry, header
from lawley.generators.library import MARK, Definitions, assemble
from lawley.generators.translation import Translator
from lawley.special.spellings import SPELLINGS

SPELLED = {name: spelling.c for name, spelling in SPELLINGS.items() if spelling.c}

_CONTRACT = (
    "Each result is right to eight digits of its natural size, or is NaN: errno is then EDOM if an argument is outside "
    "its range or the conditions, and ERANGE if the digits cannot be certified. An array is written row by row to out. "
    "Compile as C99 or later, and link with -lm."
)
_PREAMBLE = """#include <errno.h>
#include <float.h>
#include <math.h>

#if defined(__FAST_MATH__) || FLT_EVAL_METHOD == 2 || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "The error bounds need IEEE double arithmetic: compile without -ffast-math, and on x86 with SSE2."
#endif"""
_TAKEN = re.compile(rf"{names.C_MACROS.pattern}|\w*lw_\w+")
_LONG = 700  # lines
_TYPES = {"Real": "double", "int": "int", "Truth": "int"}
_PRIMITIVES = {
    "Ball": "// hi + lo, to within rad.\ntypedef struct { double hi, lo, rad; } §Ball;",
    "Program": "typedef §Row (*§Program)(§Row);",
    "Integrand": "typedef §Row (*§Integrand)(§Row, §Ball);",
    "Wide": "static inline §Ball §Wide(double hi, double lo, double rad) { return (§Ball){hi, lo, rad}; }",
    "wide": "static inline §Ball §wide(double x) { return (§Ball){x, 0.0, 0.0}; }",
    "row": "static inline §Row §row(int length) { (void)length; return (§Row){{{0.0, 0.0, 0.0}}}; }",
    "reals": "static inline §Reals §reals(int length) { (void)length; return (§Reals){{0.0}}; }",
    "where": "static inline double §where(int test, double then, double otherwise) { return test ? then : otherwise; }",
    "power_of_two": "static double §power_of_two(double k) { return fabs(k) < 2000 ? ldexp(1, (int)k) : exp2(k); }",
    "product_error": "static inline double §product_error(double a, double b, double p) { return fma(a, b, -p); }",
}


def _c_type(kind: str) -> str:
    return _TYPES.get(kind) or MARK + kind.replace("Wide", "Ball")


class _C(Translator):
    reserved, margin, end, comment = names.C_WORDS - {"out", "result"}, 4, ";", "//"

    def __init__(self, definitions: Definitions, entries: Sequence[Entry]) -> None:
        super().__init__(definitions)
        longest = max(entry.programs.longest for entry in entries)
        self.native = {name: text for name, text in SPELLED.items() if text.isidentifier()}
        self.native |= {"fabs": "fabs", "floor": "floor", "INF": "INFINITY", "NAN": "NAN"}
        self.native |= dict.fromkeys(("anywhere", "total", "largest", "wide_total"), "")  # C has one lane at a time
        self.supplied = _PRIMITIVES | {
            "Row": f"typedef struct {{ §Ball at[{longest}]; }} §Row;",
            "Reals": f"typedef struct {{ double at[{max(entry.size for entry in entries)}]; }} §Reals;",
            **{name: f"static double §{name}(double x) {{ return {text}; }}" for name, text in SPELLED.items()},
        }

    def function(self, name: str, arguments: Mapping[str, str], result: str, body: Sequence[str]) -> list[str]:
        groups = defaultdict(list)
        for local, kind in self.locals.items():
            if local not in arguments:
                groups[kind].append(local)
        declarations = [f"    {_c_type(kind)} {', '.join(members)};" for kind, members in groups.items()]
        used = set(re.findall(r"\w+", "\n".join(body)))
        idle = [f"    (void){argument};" for argument in arguments if argument not in used]
        listed = ", ".join(f"{_c_type(kind)} {argument}" for argument, kind in arguments.items()) or "void"
        lines = [f"static {_c_type(result)} {name}({listed}) {{", *declarations, *idle, *body, "}"]
        if len(body) <= _LONG:
            return lines
        # A program in balls is nothing but calls, so optimizing it gains least.
        effort = f'__attribute__((optimize("{"O0" if result == "Row" else "O1"}")))'
        return [
            "#if defined(__GNUC__) && !defined(__clang__)  // it is slow on long functions",
            effort,
            "#endif",
            *lines,
        ]

    def constant(self, name: str, value: float | tuple[float, ...]) -> str:
        if isinstance(value, tuple):
            return f"static const double {name}[] = {{{', '.join(map(repr, value))}}};"
        return f"enum {{ {name} = {value} }};" if isinstance(value, int) else f"static const double {name} = {value!r};"

    def literal(self, value: float) -> str:
        return repr(int(value) if isinstance(value, bool) else value)

    def assignment(self, target: str, value: str) -> str:
        return f"{target} = {value}"

    def returning(self, value: str) -> str:
        return f"return {value}"

    def single(self, truth: str) -> str:
        return truth

    def counting(self, name: str, start: str, stop: str, step: str) -> list[str]:
        return [f"for ({name} = {start}; {name} {'>' if step.startswith('-') else '<'} {stop}; {name} += {step}) {{"]

    def lanes(self, name: str, start: str, step: str, count: str) -> list[str]:
        return [f"for (int lane = 0; lane + 1 <= {count}; lane++) {{", f"    {name} = {start} + {step} * lane;"]

    def field(self, ball: str, name: str) -> str:
        return f"{ball}.{name}"

    def entry(self, row: str, kind: str, index: str) -> str:
        return f"{row}[{index}]" if kind == "Table" else f"{row}.at[{index}]"

    def row(self, entries: Sequence[str]) -> str:
        return f"({MARK}Row){{{{{', '.join(entries)}}}}}"


def _function(entry: Entry) -> str:
    arguments, shape, own = list(entry.arguments.values()), entry.formula.shape, MARK + entry.programs.name
    listed = ", ".join(arguments)
    certified = f"result = {own}_certified({', '.join([*arguments, '1'])});"
    attempts = [f"result = {own}_rounded({listed});", f"if (isnan(result.at[0])) {certified}"]
    signature = ", ".join([*(f"double {argument}" for argument in arguments), *["double *out"] * bool(shape)]) or "void"
    lines = [
        f"int _before = errno, _inside = {own}_inside({listed});",
        f"{MARK}Reals result = {{{{0.0}}}};",
        "if (_inside) {",
        *(f"    {line}" for line in (attempts if entry.programs.has_rounded else [certified])),
        "}",
        "errno = !_inside ? EDOM : isnan(result.at[0]) ? ERANGE : _before;",
        f"for (int _k = 0; _k < {entry.size}; _k++) out[_k] = _inside ? result.at[_k] : NAN;"
        if shape
        else "return _inside ? result.at[0] : NAN;",
    ]
    return "\n    ".join([f"{'void' if shape else 'double'} {entry.name}({signature}) {{", *lines]) + "\n}"


def function_names(wanted: Sequence[str], prefix: str) -> list[str]:
    return names.distinct([prefix + name for name in wanted], names.C_FUNCTIONS, _TAKEN)


def argument_names(wanted: Sequence[str]) -> list[str]:
    return names.distinct(wanted, names.C_WORDS, _TAKEN)


def write(entries: Sequence[Entry], definitions: Definitions, prefix: str) -> str:
    parts = assemble([_function(entry) for entry in entries], _C(definitions, entries).write, f"{prefix}lw_")
    return "\n\n".join([header(entries, _CONTRACT, "//"), _PREAMBLE, *parts]) + "\n"
