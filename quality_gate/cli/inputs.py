"""Which files a run reads, so that no output overwrites one.

All of it works for a broken config too, whose data is just as precious.
"""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from quality_gate.kinds import KINDS_BY_KEY
from quality_gate.listing import why_passed_over
from quality_gate.text import redact

MAX_CONFIG_BYTES = 2**23
MAX_PATH = 4096
# Any other key may name a file, and so may a misspelt one.
_NO_PATHS = {
    *KINDS_BY_KEY,
    *("name", "task", "columns", "read", "where", "slices", "waivers", "judge"),
    *("classes", "aliases", "positive", "abstain", "scores", "weights", "invalid_predictions"),
    *("id", "pair", "duplicates", "table", "query", "version", "every", "timezone", "from", "to"),
}


def config_files(patterns: Iterable[str]) -> list[str]:
    """With globs expanded as a shell would. A file's own name is never a pattern."""
    files = []
    for pattern in patterns:
        matches = [] if os.path.lexists(pattern) else _matching_files(pattern)
        files += matches or [pattern]
    return files


def is_unmatched(config: str) -> bool:
    """Is this one of `config_files` a glob that stands for no file?"""
    return glob.has_magic(config) and not os.path.lexists(config)


def declared_name(config: str) -> str:
    """What the gate is called when it can be judged."""
    settings, _ = _parsed(_text_of(Path(config)))
    name = settings.get("name") if isinstance(settings, dict) else None
    return name if name and isinstance(name, str) else Path(redact(config)).stem


def find_inputs(
    configs: Sequence[str], tables: Iterable[str | None], changes: Iterable[str] = ()
) -> list[Path]:
    """The files, folders and globs that these arguments lead to, through policies too."""
    named = [*configs, *filter(None, tables)]
    found = [Path("/dev/stdin") if name == "-" else _local(Path(), name) for name in named]
    unread = [Path(config) for config in config_files(configs)]
    folders = {Path(), *(config.parent for config in unread)}
    for change in changes:
        key, _, value = change.partition("=")
        for path, is_policy in _mentions(value, tuple(key.strip().split("."))):
            places = [_local(folder, path) for folder in folders]
            (unread if is_policy else found).extend(places)
    seen = set()
    while unread:
        config = unread.pop()
        found.append(config)
        identity = os.path.realpath(config.parent), config.name
        if identity not in seen:
            seen.add(identity)
            for path, is_policy in _mentions(_text_of(config)):
                (unread if is_policy else found).append(_local(config.parent, path))
    return found


def is_input(path: str, inputs: Iterable[Path]) -> bool:
    """Is the path one of these files, or would one of these folders or globs take it in?"""
    target = Path(os.path.realpath(path))
    for source in set(inputs):
        with suppress(OSError, ValueError):
            if _leads_to(target, Path(), source.parts):
                return True
    return False


def same_file(a: str | Path, b: str | Path) -> bool:
    if os.path.realpath(a) == os.path.realpath(b):
        return True
    return os.path.exists(a) and os.path.exists(b) and os.path.samefile(a, b)


def _matching_files(pattern: str) -> list[str]:
    matches = glob.glob(os.path.expanduser(pattern), recursive=True)
    return sorted(match for match in matches if not os.path.isdir(match))


def _local(folder: Path, path: str) -> Path:
    path = os.path.expandvars(path).removeprefix("file://").replace("\0", "")
    return folder / os.path.expanduser(path)


def _text_of(config: Path) -> str:
    with suppress(OSError, ValueError):
        if config.is_file() and config.stat().st_size < MAX_CONFIG_BYTES:  # a pipe is read once
            return config.read_text("utf-8-sig", "replace")
    return ""


def _parsed(text: str) -> tuple[Any, bool]:
    """The YAML's data, and whether that is all that the text says."""
    try:
        from quality_gate.config.source import Tree

        tree = Tree("", text)
    except Exception:  # no YAML, or the parser cannot be imported
        return None, False
    return tree.data, not tree.faults


def _mentions(text: str, key: tuple[str, ...] = ()) -> Iterator[tuple[str, bool]]:
    """Each text in the YAML of this key that may be a path, and whether it may be a policy's."""
    if not text or _NO_PATHS.intersection(key):
        return
    data, is_whole = _parsed(text)
    yield from _paths_in(data, "extends" in key)
    if not is_whole:
        uncommented = re.sub(r"(?m)(^|\s)#.*", "", text[: 2**16])
        for word in map(str.strip, re.split(r"""[\n,\[\]{}'"]|[:-] """, uncommented)):
            if re.search(r"\w", word):
                yield word, word.endswith((".yaml", ".yml"))


def _paths_in(value: Any, is_policy: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(value, dict):
        for key in value.keys() - _NO_PATHS:
            yield from _paths_in(value[key], is_policy or key == "extends")
    elif isinstance(value, list):
        for item in value:
            yield from _paths_in(item, is_policy)
    elif isinstance(value, str) and 0 < len(value) <= MAX_PATH:
        yield value, is_policy


def _leads_to(target: Path, folder: Path, steps: tuple[str, ...]) -> bool:
    """Do these steps of a path or glob lead from the folder to the target, once that is written?"""
    if not steps:
        below = _steps_down(folder, target)
        return same_file(folder, target) or (bool(below) and not _is_hidden(below))
    step, rest = steps[0], steps[1:]
    if not glob.has_magic(step) or os.path.lexists(folder / step):
        return _leads_to(target, folder / step, rest)
    names = set(_steps_down(folder, target)[:1])
    with suppress(OSError), os.scandir(folder) as entries:
        names.update(entry.name for entry in entries if entry.is_symlink() or entry.is_dir())
    if not why_passed_over(step):  # else the pattern asks for such names
        names = {name for name in names if not why_passed_over(name)}
    if step == "**":
        deeper = (_leads_to(target, folder / name, steps) for name in names)
        return _leads_to(target, folder, rest) or any(deeper)
    return any(_leads_to(target, folder / name, rest) for name in names if fnmatch(name, step))


def _steps_down(folder: Path, target: Path) -> tuple[str, ...]:
    real = os.path.realpath(folder)
    return target.relative_to(real).parts if target.is_relative_to(real) else ()


def _is_hidden(steps: tuple[str, ...]) -> bool:
    *folders, name = steps
    if "_delta_log" in folders:  # no rows, but a part of the table
        return False
    return any([*map(why_passed_over, folders), why_passed_over(name, is_folder=False)])
