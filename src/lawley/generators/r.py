"""Base R, vectorised. The runtime lives in an environment of its own, which the functions keep."""

from collections.abc import Mapping, Sequence

from lawley.generators import names
from lawley.generators.entries import Entry, header
from lawley.generators.library import MARK, Definitions, assemble
from lawley.generators.translation import Translator, indented
from lawley.special.spellings import SPELLINGS

SPELLED = {name: spelling.r for name, spelling in SPELLINGS.items() if spelling.r}

_CONTRACT = (
    "Arguments are recycled. Each result is right to eight digits of its natural size, or is NaN, with a warning that "
    "says why. With several points, they are the first axis of a vector or matrix result."
)
_MOST_LINES = 300
_MOST_COMPILED = 1000  # lines
_PRIMITIVES = {
    "Wide": "# hi + lo, to within rad.\n§Wide <- function(hi, lo, rad) list(hi = hi, lo = lo, rad = rad)",
    "wide": "§wide <- function(x) list(hi = x, lo = 0, rad = 0)",
    "row": '§row <- function(length) vector("list", length)',
    "reals": "§reals <- §row",
    "anywhere": "§anywhere <- function(test) any(test, na.rm = TRUE)",
    "power_of_two": "§power_of_two <- function(k) 2^k",
    "lanes": "§lanes <- function(start, step, count) if (isTRUE(count >= 1)) list(start + step * (seq_len(count) - 1))",
    "counting": "§counting <- function(from, to, by) from + by * (seq_len(max(0, ceiling((to - from) / by))) - 1)",
    "where": """§where <- function(test, then, otherwise) {
  if (length(test) == 1) return(if (is.na(test) || !test) otherwise else then)
  result <- rep_len(otherwise, length(test))
  index <- which(test)
  result[index] <- if (length(then) == 1) then else then[index]
  result
}""",
    "product_error": """# a b - product, exactly, by Dekker's splitting.
§product_error <- function(a, b, product) {
  a_head <- 134217729 * a
  a_head <- a_head - (a_head - a)
  b_head <- 134217729 * b
  b_head <- b_head - (b_head - b)
  ((a_head * b_head - product) + a_head * (b - b_head) + (a - a_head) * b_head) + (a - a_head) * (b - b_head)
}""",
    "wide_total": """§wide_total <- function(x) {
  while ((count <- max(lengths(x))) > 1) {
    halves <- lapply(x, function(part) matrix(c(rep_len(part, count), numeric(count %% 2)), ncol = 2))
    x <- §wide_add(lapply(halves, function(part) part[, 1]), lapply(halves, function(part) part[, 2]))
  }
  x
}""",
    "quantity": """# After many calls a short program is worth compiling, and a single point then goes straight to it.
§quantity <- function(label, domain, shape, block, inside, rounded, certified, short) {
  calls <- 0
  function(...) {
    calls <<- calls + short
    if (calls == 100) rounded <<- compiler::cmpfun(rounded)
    if (calls >= 100 && all(lengths(list(...)) == 1, vapply(list(...), is.double, NA))) {
      values <- suppressWarnings(if (§anywhere(inside(...))) unlist(rounded(...), use.names = FALSE) else NaN)
      if (!is.na(values[1])) return(if (length(shape) == 2) matrix(values, shape[1], byrow = TRUE) else values)
    }
    §evaluate(label, domain, shape, block, inside, rounded, certified, ...)
  }
}""",
    "evaluate": """# Recycle and check the arguments, then try each precision at the points that are left.
§evaluate <- function(label, domain, shape, block, inside, rounded, certified, ...) {
  points <- list(...)
  if (!all(vapply(points, function(x) is.numeric(x) || is.logical(x), NA))) stop(label, " takes numbers", call. = FALSE)
  count <- if (any(lengths(points) == 0)) 0 else max(1, lengths(points))
  points <- lapply(points, function(x) rep_len(as.double(x), count))
  # Compiling a long program to byte code takes far longer than running it.
  level <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(level))
  out <- matrix(NaN, count, prod(shape))
  left <- which(rep_len(suppressWarnings(do.call(inside, points)), count))
  if (length(left) < count) warning(label, " needs ", domain, ": NaNs produced", call. = FALSE)
  stages <- list(rounded, if (block > 1) function(...) certified(..., 0), function(...) certified(..., 1))
  for (stage in stages[lengths(stages) > 0]) {
    for (start in §counting(1, length(left) + 1, block)) {
      index <- left[start:min(start + block - 1, length(left))]
      values <- suppressWarnings(do.call(stage, lapply(points, `[`, index)))
      for (k in seq_along(values)) out[index, k] <- values[[k]]
    }
    left <- left[is.na(out[left, 1])]
  }
  if (length(left)) warning(label, " cannot be certified at some points: NaNs produced", call. = FALSE)
  if (length(shape) == 2) out <- aperm(array(out, c(count, rev(shape))), c(1, 3, 2))
  if (length(shape) == 2 && count == 1) matrix(out, shape[1]) else if (length(shape) && count != 1) out else c(out)
}""",
}


class _R(Translator):
    reserved, margin, end, comment = names.R_WORDS, 2, "", "#"

    def __init__(self, definitions: Definitions) -> None:
        super().__init__(definitions)
        self.native = {name: text for name, text in SPELLED.items() if "(" not in text}
        self.native |= {"fabs": "abs", "floor": "floor", "total": "sum", "largest": "max", "INF": "Inf", "NAN": "NaN"}
        self.native["gamma"], self.native["loggamma"] = f"{MARK}small_gamma", f"{MARK}loggamma"
        self.supplied = _PRIMITIVES | {
            self.native.get(name, name).lstrip(MARK): f"{self.native.get(name, MARK + name)} <- function(x) {text}"
            for name, text in SPELLED.items()
            if "(" in text
        }

    def function(self, name: str, arguments: Mapping[str, str], result: str, body: Sequence[str]) -> list[str]:
        last = body[-1].replace("return(", "", 1)[:-1] if body[-1].startswith("  return(") else body[-1]
        return [f"{name} <- function({', '.join(arguments)}) {{", *body[:-1], last, "}"]

    def constant(self, name: str, value: float | tuple[float, ...]) -> str:
        text = f"c({', '.join(map(self.literal, value))})" if isinstance(value, tuple) else self.literal(value)
        return f"{name} <- {text}"

    def literal(self, value: float) -> str:
        """R may misread a long decimal by a bit, and never a hexadecimal."""
        if isinstance(value, bool):
            return str(value).upper()
        if value == int(value) and abs(value) < 2**53:
            return str(int(value))
        return repr(value) if len(repr(value).split("e")[0]) < 8 else float(value).hex()

    def assignment(self, target: str, value: str) -> str:
        return f"{target} <- {value}"

    def returning(self, value: str) -> str:
        return f"return({value})"

    def single(self, truth: str) -> str:
        return f"{MARK}anywhere({truth})"

    def counting(self, name: str, start: str, stop: str, step: str) -> list[str]:
        return [f"for ({name} in {MARK}counting({start}, {stop}, {step})) {{"]

    def lanes(self, name: str, start: str, step: str, count: str) -> list[str]:
        return [f"for ({name} in {MARK}lanes({start}, {step}, {count})) {{"]

    def field(self, ball: str, name: str) -> str:
        return f"{ball}${name}"

    def entry(self, row: str, kind: str, index: str) -> str:
        return f"{row}[[{int(index) + 1 if index.isdigit() else index + ' + 1'}]]"

    def row(self, entries: Sequence[str]) -> str:
        return f"list({', '.join(entries)})"


def _function(entry: Entry) -> str:
    name, listed = entry.programs.name, ", ".join(entry.arguments.values())
    own, short = MARK + name, entry.programs.has_rounded and entry.programs.source[1].count("\n") < _MOST_COMPILED
    parts = [
        f'"{entry.name}", "{entry.domain}"',
        f"c({', '.join(map(str, entry.formula.shape))}), {1 if entry.programs.numerical else 8192}",
        f"{own}_inside, {own + '_rounded' if entry.programs.has_rounded else 'NULL'}, {own}_certified",
    ]
    quantity = f".{name} <- {MARK}quantity(" + ",\n  ".join(parts) + f", {str(short).upper()})"
    return f"{quantity}\n..{name} <- function({listed}) .{name}({listed})"


def function_names(wanted: Sequence[str], prefix: str) -> list[str]:
    return names.distinct([prefix + name for name in wanted], names.R_WORDS)


def argument_names(wanted: Sequence[str]) -> list[str]:
    return names.distinct(wanted, names.R_WORDS)


def write(entries: Sequence[Entry], definitions: Definitions, prefix: str) -> str:
    parts = assemble([_function(entry) for entry in entries], _R(definitions).write, "")
    # Rscript reads an expression afresh at each of its lines, so no one expression may hold very many.
    groups: list[list[str]] = [[]]
    for part in parts:
        if len(groups[-1]) + part.count("\n") > _MOST_LINES and groups[-1]:
            groups.append([])
        groups[-1] += ["", *indented(part.splitlines(), 2)]
    blocks = ["\n".join(["base::evalq({", *group[1:], "}, .lawley)"]) for group in groups]
    exports = [f"{entry.name} <- .lawley$..{entry.programs.name}" for entry in entries]
    start, finish = ".lawley <- base::new.env(parent = base::baseenv())", "\n".join([*exports, "base::rm(.lawley)"])
    return "\n\n".join([header(entries, _CONTRACT, "#"), start, *blocks, finish]) + "\n"
