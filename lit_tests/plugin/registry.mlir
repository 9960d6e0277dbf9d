// REQUIRES: plugin
// DEFINE: %{replace} = GAUS_OPT=%S/Inputs/gaus-opt-extended %host %s --pass-pipeline='builtin.module(gaus-replace)'

// The plugin offers a pass that it was not built with.
// RUN: env NEW_OP=mine.op %{replace} | filecheck %s
// CHECK: "mine.op"() {sym_name = "old"}

// The host lacks what the result needs. Both hosts have `vector`, and our bindings do not.
// RUN: not env NEW_OP=mine.op %{replace} --allow-unregistered-dialect=false 2>&1 | filecheck %s --check-prefix=DIALECT
// RUN: not env NEW_OP=vector.newer %{replace} 2>&1 | filecheck %s --check-prefix=OP
// RUN: not env NEW_OP=mine.op 'NEW_TYPE=#vector.kind<newer>' %{replace} 2>&1 | filecheck %s --check-prefix=SYNTAX
// RUN: not env NEW_OP=vector.broadcast %{replace} 2>&1 | filecheck %s --check-prefix=INVALID
// DIALECT: registry.mlir:18:1: error: gaus-replace: the result needs the dialect 'mine', which this tool lacks
// OP:      registry.mlir:18:1: error: gaus-replace: the result needs the op 'vector.newer'
// SYNTAX:  error: gaus-replace: this tool cannot read the result: {{.*}}CombiningKind
// INVALID: registry.mlir:18:1: error: 'vector.broadcast' op requires one result
// INVALID: error: gaus-replace: this tool's version of MLIR or CIRCT refuses the result
func.func private @old()
