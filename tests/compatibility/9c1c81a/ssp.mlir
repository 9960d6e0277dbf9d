//
module {
  ssp.instance @region0 of "ModuloProblem" [II<3>] {
    library {
      operator_type @type0 [latency<3>]
      operator_type @type1 [latency<0>]
      operator_type @type2 [latency<1>]
    }
    resource {
      resource_type @"%arg0_0" [limit<1>]
      resource_type @adder_1 
      resource_type @multiplier_2  {gaus.cost = 8 : i64}
      resource_type @"%arg1_3" [limit<1>]
    }
    graph {
      %0 = operation<@type0> @arith.muli_6(@arith.addi_7 [dist<1>]) uses[@multiplier_2] [t<1>] {gaus.bits = 32 : i64}
      %1 = operation<@type1> @"argument 0_9"() [t<0>] {gaus.bits = 32 : i64, gaus.deadline = 0 : i64}
      %2 = operation<@type2> @"affine.load %arg0_0"(%1) uses[@"%arg0_0"] [t<1>] {gaus.bits = 32 : i64}
      %3 = operation<@type2> @"affine.load %arg0_1"(%1) uses[@"%arg0_0"] [t<0>] {gaus.bits = 32 : i64}
      %4 = operation<@type2> @"affine.load %arg0_2"(%1) uses[@"%arg0_0"] [t<2>] {gaus.bits = 32 : i64}
      %5 = operation<@type1> @arith.addi_3(%2, %4) uses[@adder_1] [t<3>] {gaus.bits = 32 : i64}
      %6 = operation<@type0> @arith.muli_4(%3) uses[@multiplier_2] [t<1>] {gaus.bits = 32 : i64}
      %7 = operation<@type1> @arith.addi_5(%5, %6) uses[@adder_1] [t<4>] {gaus.bits = 32 : i64}
      %8 = operation<@type1> @arith.addi_7(%0, %7) uses[@adder_1] [t<4>] {gaus.bits = 32 : i64}
      %9 = operation<@type2> @"affine.store %arg1_8"(%8, %1) uses[@"%arg1_3"] [t<4>] {gaus.bits = 0 : i64}
      operation<@type1> @last(@"affine.store %arg1_8") [t<5>]
    }
  } {gaus.bound = 352 : i64, gaus.cost = 352 : i64, gaus.length = 5 : i64}
  ssp.instance @region1 of "Problem"  {
    library {
      operator_type @type0 [latency<0>]
      operator_type @type1 [latency<770>]
    }
    resource {
    }
    graph {
      %0 = operation<@type0> @arith.constant_0() [t<0>] {gaus.bits = 0 : i64}
      %1 = operation<@type0> @"argument 0_2"() [t<0>] {gaus.bits = 0 : i64, gaus.deadline = 0 : i64}
      %2 = operation<@type0> @"argument 2_3"() [t<0>] {gaus.bits = 32 : i64, gaus.deadline = 0 : i64}
      %3 = operation<@type0> @"argument 1_4"() [t<0>] {gaus.bits = 0 : i64, gaus.deadline = 0 : i64}
      %4 = operation<@type1> @affine.for_1(%1, %2, %3, @arith.constant_0) [t<0>] {gaus.bits = 32 : i64}
      %5 = operation<@type0> @func.return_5(@affine.for_1) [t<770>] {gaus.bits = 0 : i64}
      operation<@type0> @last(@func.return_5) [t<770>]
    }
  } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 770 : i64}
}
