"""Model files and the catalog of them. Nothing here imports SymPy, so listing the catalog is instant."""

import difflib
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lawley.errors import ParseError

MAX_BYTES = 256 * 1024

_CATALOG = Path(__file__).with_name("catalog")
_FORMS = ("logpdf", "pdf", "cdf", "hazard")
_TABLES = ("support", "params", "known")
_TEXT = (str, "text in quotes")
_TABLE = (dict, 'a table of names and ranges, such as { x = "(0, oo)" }')
_KEYS: dict[str, tuple[type, str]] = {
    **dict.fromkeys((*_FORMS, "name", "description"), _TEXT),
    **dict.fromkeys(_TABLES, _TABLE),
    "normalize": (bool, "true or false, without quotes"),
}


def catalog_names() -> list[str]:
    """The names of the models that come with the library, in alphabetical order."""
    return sorted(path.stem for path in _CATALOG.glob("*.toml"))


def catalog_path(name: str) -> Path:
    """The file of a model in the catalog, whatever files the working directory holds."""
    if name not in (names := catalog_names()):
        raise ParseError(f"{name[:200]!r} is not in the catalog{_suggestion(name, names)}. See `lawley models`.")
    return _CATALOG / f"{name}.toml"


def read(source: str | os.PathLike[str]) -> dict[str, Any]:
    """Model's keyword arguments, from a TOML file or else the catalog. `name` and `params` are always present.

    >>> read("exponential")["params"]
    {'lam': '(0, oo)'}
    """
    path = _locate(source)
    keywords = _decode(path)
    if problem := _problem(keywords):
        raise ParseError(f"Cannot use the model file {str(path)!r}: {problem}.")
    return {"name": path.stem, "params": {}} | keywords


def _locate(source: str | os.PathLike[str]) -> Path:
    text = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    if not isinstance(text, str):
        raise ParseError(f"A model is loaded from a path or a catalog name, not from a {type(source).__name__}.")
    # os.path answers False where Path raises, as for a name that is too long.
    if os.path.isfile(text):
        return Path(text)
    names = catalog_names()
    if text in names:
        return _CATALOG / f"{text}.toml"
    if os.path.exists(text):
        kind = "a directory" if os.path.isdir(text) else "not a regular file"
        raise ParseError(f"{text!r} is {kind}. Give the path of a TOML file, or a catalog name.")
    raise ParseError(
        f"{text[:200]!r} is neither a file nor a model in the catalog{_suggestion(Path(text).stem, names)}. "
        "Check the path, or list the catalog with `lawley models`."
    )


def _decode(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) <= MAX_BYTES:
            return tomllib.loads(content.decode("utf-8-sig"))
        problem = f"it is larger than the limit of {MAX_BYTES // 1024} KiB; check that it is a model and not data"
    except OSError as error:
        problem = f"{error.strerror}; check the path and its permissions"
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text; save it with that encoding"
    except RecursionError:
        problem = "it nests too deeply; a model has only text and flat tables"
    except ValueError as error:
        problem = (
            f'it is not valid TOML: {error}; put formulas, ranges and Greek names in quotes, as in "σ" = "(0, oo)"'
        )
    raise ParseError(f"Cannot read the model file {str(path)!r}: {problem}.")


def _problem(keywords: dict[str, Any]) -> str | None:
    """The first thing wrong with a file's keys and types. The formulas are checked when the Model is made."""
    for key, value in keywords.items():
        if key not in _KEYS:
            return f"{key[:100]!r} is not a key{_suggestion(key, _KEYS)}; the keys are {', '.join(_KEYS)}"
        kind, wanted = _KEYS[key]
        if not isinstance(value, kind):
            return f"{key} must be {wanted}"
    forms = [form for form in _FORMS if form in keywords]
    for table in _TABLES:
        for name, extent in keywords.get(table, {}).items():
            if (name in _FORMS and not forms) or (name == "normalize" and isinstance(extent, bool)):
                return f"{name} has become part of [{table}]; move it above the first table"
            if not isinstance(extent, str):
                return f'{table}.{name} must be a range in quotes, such as "(0, oo)" or "{{0..oo}}"'
    if len(forms) != 1:
        return f"it has {' and '.join(forms) or 'no density'}; give exactly one of {', '.join(_FORMS)}"
    if not keywords.get("support"):
        return 'it has no support; add one such as support = { x = "(0, oo)" }'
    for key in ("name", "description"):
        if key in keywords and keywords[key].splitlines() != [keywords[key]]:
            return f"{key} must be one line of text; correct it or leave it out"
    return None


def _suggestion(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word[:100].lower(), list(choices), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""
