"""Compiles generated code for this processor, and holds the memory that it runs on."""

import ctypes
import functools
import itertools
import math
import struct
import time
from collections.abc import Callable, Iterator
from typing import Any

from pta.errors import InputError
from pta.native.code import Code, Routine
from pta.native.terms import BOOL, FORM, REAL, Array, Buffer, Cell, Plain
from pta.runtime.limits import poll

_CHARACTERS_A_SECOND = 2e6  # of IR: the optimiser takes about twice this long
_OPTIMISED_AT_ONCE = 400_000  # characters


def _compile(text: str, optimised: bool, few_passes: bool) -> Any:
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=2 if optimised else 0,
        jit=True,
    )
    # In the global context: the garbage collector might free a context of its own before the engine that uses it.
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    builder = llvm.create_pass_builder(target, tuning)
    if optimised and not few_passes:
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        if optimised:
            passes.add_instruction_combine_pass()
    passes.run(module, builder)
    engine = llvm.create_mcjit_compiler(module, target)
    engine.finalize_object()
    return engine


class _Program:
    def __init__(self, text: str, short_calls: bool, few_passes: bool) -> None:
        hasty = short_calls or len(text) > _OPTIMISED_AT_ONCE * (4 if few_passes else 1)
        self.compile = functools.partial(_compile, text, few_passes=few_passes)
        self.engine = self.compile(optimised=not hasty)
        self.seconds_left = len(text) / _CHARACTERS_A_SECOND if hasty else math.inf


_program = functools.lru_cache(maxsize=16)(_Program)


def _polls(stops: list[BaseException]) -> Iterator[int]:
    """What `Code.poll` calls: 1 to go on, and 0 for ever once something was raised, which is put in `stops`.

    No exception can cross native code. A generator resumes inside its `try`, so it also catches what a signal handler
    raises at once, such as KeyboardInterrupt. A function would meet that before its first line.
    """
    try:
        for _ in itertools.count():
            yield 1
            poll()
    except GeneratorExit:
        raise
    except BaseException as stop:
        stops.append(stop)
    yield from itertools.repeat(0)


class Machine:
    """`machine[cell]` reads and writes memory; `run` calls an entry point. Equal code is compiled only once.

    Large code, and with `short_calls` all code, is first compiled in haste. It is optimised between two calls, once it
    has run for about as long as that takes. Both versions compute the same.
    Code that is `short_lived` is never compiled twice. With `few_passes`, optimising takes a quarter of the time, and
    inlines nothing: that suits code which spends its time in a few loops that are tight as they are written.
    """

    def __init__(
        self, code: Code, short_calls: bool = False, short_lived: bool = False, few_passes: bool = False
    ) -> None:
        self.code, self._program = code, _program(code.text(), short_calls, few_passes)
        self._short_lived = short_lived
        self._engine = self._program.engine  # kept alive here, as another machine may replace it
        self._memory = (ctypes.c_int64 * code.words)()
        self._reals = (ctypes.c_double * code.words).from_buffer(self._memory)
        self._entries: dict[str, Callable[[Any], None]] = {}
        self._buffers: dict[Buffer, Any] = {}
        for cell, value in code.initial:
            self[cell] = value
        self._start_polling()

    def _start_polling(self) -> None:
        self._stops: list[BaseException] = []
        polls = _polls(self._stops)
        next(polls)
        self._poller = ctypes.CFUNCTYPE(ctypes.c_int64)(polls.__next__)
        self[self.code.poller] = ctypes.cast(self._poller, ctypes.c_void_p).value or 0

    def __getitem__(self, cell: Cell) -> Any:
        if cell.kind in (REAL, FORM):
            return self._reals[cell.offset]
        return bool(self._memory[cell.offset]) if cell.kind == BOOL else self._memory[cell.offset]

    def __setitem__(self, cell: Cell, value: Plain) -> None:
        (self._reals if cell.kind in (REAL, FORM) else self._memory)[cell.offset] = value

    def snapshot(self, array: Array) -> bytes:
        return ctypes.string_at(ctypes.addressof(self._memory) + 8 * array.offset, 8 * array.words)

    def restore(self, array: Array, snapshot: bytes) -> None:
        ctypes.memmove(ctypes.addressof(self._memory) + 8 * array.offset, snapshot, 8 * array.words)

    def reserve(self, buffer: Buffer, length: int) -> Any:
        """Make a buffer at least this long, keeping its contents. Returns it as a ctypes array."""
        old = self._buffers.get(buffer)
        if old is None or self[buffer.capacity] < length:
            word = ctypes.c_double if buffer.kind in (REAL, FORM) else ctypes.c_int64
            new = self._buffers[buffer] = (word * (length * self.code.words_of(buffer.kind)))()
            if old is not None:
                ctypes.memmove(new, old, ctypes.sizeof(old))
            self[buffer.pointer], self[buffer.capacity] = ctypes.addressof(new), length
        return self._buffers[buffer]

    def run(self, entry: Routine, describe_state: Callable[[], str] | None = None) -> Any:
        """Run until the entry point ends (None) or makes a request, which is returned.

        A failure is raised, and so is a limit in force or a Ctrl-C that stops a long update.
        """
        program = self._program
        if program.seconds_left < 0 and not self._short_lived:
            program.engine, program.seconds_left = program.compile(optimised=True), math.inf
        if self._engine is not program.engine:
            self._engine, self._entries = program.engine, {}
        if entry.symbol not in self._entries:
            address = self._engine.get_function_address(entry.symbol)
            self._entries[entry.symbol] = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)
        began = time.perf_counter()
        self._entries[entry.symbol](self._memory)
        program.seconds_left -= time.perf_counter() - began
        if stops := self._stops:
            self[self.code.failure] = 0
            self._start_polling()
            raise stops[0]
        if number := self._memory[self.code.failure.offset]:
            self[self.code.failure] = 0
            failure, value = self.code.failures[number - 1], self[self.code.failing_value]
            shown = f"{struct.unpack('d', struct.pack('q', value))[0]:.10g}" if failure.kind == REAL else str(value)
            state = f", in the state {describe_state()}" if describe_state else ""
            raise InputError(failure.message.replace("{value}", shown) + state, failure.place, failure.hint)
        pending = self._memory[self.code.pending.offset]
        return self.code.requests[pending - 1] if pending else None

    def abandon(self) -> None:
        """Forget the last request, so that the next `run` starts from the top."""
        self[self.code.pending] = 0
