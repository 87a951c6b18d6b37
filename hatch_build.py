"""Builds the parsers' tables with the package, so that no command has to."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ParserTables(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        grammars = runpy.run_path(str(Path(self.root, "pta", "readers", "grammars", "__init__.py")))
        build_data["artifacts"] += [
            Path(tables).relative_to(self.root).as_posix() for tables in grammars["build_all_tables"]()
        ]
