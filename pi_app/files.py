"""Reading the files that people edit, and writing files that survive a power cut."""

import difflib
import math
import os
import re
import tomllib
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pi_app.errors import UserError

MAX_TOML_BYTES = 1 << 20

T = TypeVar("T")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise UserError(f"{path} is larger than 1 MB, so it is not a settings file. Check the path.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}. Mend that line.") from None


def load_toml(path: Path, kind: type[T]) -> T:
    return validate(read_toml(path), kind, str(path))


def validate(table: object, kind: type[T], source: str) -> T:
    """`table` as a `kind`, or an error that names the source, the key and the fix."""
    table = _plain_numbers(table, source, "")
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$")
        key = where.strip("`.")
        if unknown := re.search("unknown field `(.*)`", problem, re.DOTALL):
            known = _keys(msgspec.inspect.type_info(kind), key)
            close = difflib.get_close_matches(unknown[1], known, n=1)
            fix = f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(known)}."
            raise UserError(f"{source}: unknown key `{f'{key}.{unknown[1]}'.lstrip('.')}`. {fix}") from None
        if "enum value" in problem:
            problem += f". Use one of: {', '.join(_keys(msgspec.inspect.type_info(kind), key))}"
        elif re.fullmatch(r"Expected `(int|float|bool)[^`]*`, got `str`", problem):
            problem += ". Write a number, true or false with no quotes around it"
        raise UserError(f"{source}: {f'`{key}`: ' if key else ''}{problem}.") from None


def _plain_numbers(value: object, source: str, key: str) -> object:
    """Only finite ones, and 3 for 3.0: a whole number will do for any key."""
    if isinstance(value, float) and not math.isfinite(value):
        raise UserError(f"{source}: `{key.lstrip('.')}` is {value}. Give a finite number.")
    if isinstance(value, dict):
        return {name: _plain_numbers(item, source, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [_plain_numbers(item, source, f"{key}[{index}]") for index, item in enumerate(value)]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1 << 53 else value


def _keys(info: msgspec.inspect.Type, path: str) -> list[str]:
    """The keys or values allowed at a dotted path."""
    name, _, rest = path.partition(".")
    if isinstance(info, msgspec.inspect.UnionType):
        return [key for option in info.types for key in _keys(option, path)]
    if isinstance(info, msgspec.inspect.CollectionType):
        return _keys(info.item_type, path)
    if isinstance(info, msgspec.inspect.LiteralType):
        return [str(value) for value in info.values]
    if not isinstance(info, msgspec.inspect.StructType):
        return []
    if not name:
        return [field.encode_name for field in info.fields]
    return [key for f in info.fields if f.encode_name == name.partition("[")[0] for key in _keys(f.type, rest)]


def unused_name(path: Path, label: str) -> Path:
    """Where to set `path` aside."""
    return next(aside for n in count(1) if not (aside := path.with_name(f"{path.name}.{label}-{n}")).exists())


def write_whole(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Replace `path` so that a kill or a power cut leaves either the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)  # On a full disk, half a file would keep the last of the room.
    if os.name == "posix":  # The rename lives in the folder, which only POSIX can sync.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
