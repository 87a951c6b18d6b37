"""Writing graphs: DOT always, and a picture where Graphviz is installed."""

import warnings
from pathlib import Path

from pta.errors import InputError, InputWarning
from pta.runtime.files import write_atomically
from pta.runtime.limits import in_force, poll

_PICTURES = (".svg", ".png", ".pdf")
_LAYOUT_SECONDS = 60


def quoted(*lines: str) -> str:
    """Lines of text as one DOT label that shows them to the letter."""
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def check_graph_path(path: Path) -> None:
    if path.suffix.lower() not in (".dot", *_PICTURES):
        raise InputError(f"cannot draw {path}", hint="name a .dot, .svg, .png or .pdf file")


def write_graph(dot: str, path: Path) -> None:
    """Write `dot` to `path`, or beside it if `path` names a picture."""
    check_graph_path(path)
    if path.suffix.lower() == ".dot":
        write_atomically(path, dot)
        return
    write_atomically(path.with_suffix(".dot"), dot)
    import shutil
    import subprocess

    if not shutil.which("dot"):
        warnings.warn("Graphviz is not installed, so graphs are written as .dot only", InputWarning, stacklevel=1)
        return
    seconds = min(_LAYOUT_SECONDS, in_force().seconds_left())
    try:
        command = ["dot", f"-T{path.suffix[1:].lower()}"]
        drawn = subprocess.run(command, input=dot.encode(), capture_output=True, check=True, timeout=seconds)
    except subprocess.SubprocessError:
        poll()
        warnings.warn(f"Graphviz could not lay out {path.with_suffix('.dot')}", InputWarning, stacklevel=1)
    else:
        write_atomically(path, drawn.stdout)
