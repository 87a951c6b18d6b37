"""The reader of UPPAAL's models and queries. docs/uppaal.md says what it reads, and where meanings differ.

`xml_files` and `text_files` parse a file into one `syntax.SystemSyntax`. `system` makes a process of each instance of a
template, and `automata` an automaton of each process. `lowering`, `expressions`, `code` and `declarations` build on
each other to lower the C-like language, in which arrays and structs (`data`) become flat lists of variables.
"""
