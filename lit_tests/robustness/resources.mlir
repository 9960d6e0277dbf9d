// RUN: gaus-opt %s --split-input-file --gaus-schedule --gaus-verify | filecheck %s
// RUN: gaus-opt %s --split-input-file --gaus-schedule=scheduler=gaus | filecheck %s

// The unit takes one operation in a cycle, so the last starts in cycle 3 and ends in cycle 5.
// CHECK-LABEL: @four_on_one_unit
// CHECK-DAG: [t<0>]
// CHECK-DAG: [t<1>]
// CHECK-DAG: [t<2>]
// CHECK-DAG: [t<3>]
// CHECK: gaus.length = 5 :
ssp.instance @four_on_one_unit of "SharedOperatorsProblem" {
  library { operator_type @Mul [latency<2>] }
  resource { resource_type @Unit [limit<1>] }
  graph {
    operation<@Mul>() uses[@Unit]
    operation<@Mul>() uses[@Unit]
    operation<@Mul>() uses[@Unit]
    operation<@Mul>() uses[@Unit]
  }
}

// -----

// Three loads on two ports need II 2, and the sum ends in cycle 3. The op that nothing is connected
// to takes longer, and so sets the length. One load has to be a cycle early: 1 + 1 + 2 registers.
// CHECK-LABEL: @ports_and_a_stray_op of "ModuloProblem" [II<2>]
// CHECK: @stray() [t<0>]
// CHECK: {gaus.bound = {{[0-4]}} : i64, gaus.cost = 4 : i64, gaus.length = 6 : i64}
ssp.instance @ports_and_a_stray_op of "ModuloProblem" {
  library {
    operator_type @Load [latency<1>]
    operator_type @Add [latency<1>]
    operator_type @Div [latency<6>]
  }
  resource { resource_type @Port [limit<2>] }
  graph {
    %0 = operation<@Load>() uses[@Port]
    %1 = operation<@Load>() uses[@Port]
    operation<@Div> @stray()
    %2 = operation<@Load>() uses[@Port]
    operation<@Add>(%0, %1, %2)
  }
}

// -----

// Each unit has two users, but any two operations meet on some unit, so all three take turns.
// CHECK-LABEL: @two_units_each of "ModuloProblem" [II<3>]
// CHECK-DAG: [t<0>]
// CHECK-DAG: [t<1>]
// CHECK-DAG: [t<2>]
// CHECK: gaus.length = 3 :
ssp.instance @two_units_each of "ModuloProblem" {
  library { operator_type @Op [latency<1>] }
  resource {
    resource_type @A [limit<1>]
    resource_type @B [limit<1>]
    resource_type @C [limit<1>]
  }
  graph {
    operation<@Op>() uses[@A, @B]
    operation<@Op>() uses[@B, @C]
    operation<@Op>() uses[@C, @A]
  }
}

// -----

// The operation on both units goes first for the sake of its user. The other two share cycle 1.
// CHECK-LABEL: @one_holds_both
// CHECK: @left() {{.*}}[t<1>]
// CHECK: @right() {{.*}}[t<1>]
// CHECK: @both() {{.*}}[t<0>]
// CHECK: gaus.length = 2 :
ssp.instance @one_holds_both of "SharedOperatorsProblem" {
  library { operator_type @Op [latency<1>] }
  resource {
    resource_type @A [limit<1>]
    resource_type @B [limit<1>]
  }
  graph {
    operation<@Op> @left() uses[@A]
    operation<@Op> @right() uses[@B]
    %0 = operation<@Op> @both() uses[@A, @B]
    operation<@Op>(%0)
  }
}
