// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule=max-latency=4

ssp.instance @four_on_one_unit of "SharedOperatorsProblem" {
  library { operator_type @Mul [latency<2>] }
  resource { resource_type @Unit [limit<1>] }
  graph {
    // expected-error-re @below {{max-latency=4 cannot be met: {{.*}}'Unit'{{.*}}max-latency=5 works}}
    operation<@Mul>() uses[@Unit]
    operation<@Mul>() uses[@Unit]
    operation<@Mul>() uses[@Unit]
    operation<@Mul>() uses[@Unit]
  }
}
