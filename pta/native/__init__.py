"""Native code for simulation and zones: a builder of LLVM IR, the expression compiler, random streams and the JIT."""
