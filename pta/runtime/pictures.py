"""Turns a figure into a file's bytes. Importing this loads matplotlib."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_UNDATED: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def picture_bytes(figure: Figure, kind: str) -> bytes:
    """The same figure always gives the same bytes. Text in SVG and PDF can be searched."""
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "map", "pdf.fonttype": 42}):
        figure.savefig(buffer, format=kind, dpi=170, metadata=_UNDATED[kind])
    return buffer.getvalue()
