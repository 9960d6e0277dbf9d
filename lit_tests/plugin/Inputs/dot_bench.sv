// Runs the kernel of loop-to-verilog.mlir once, on a memory that answers in the next cycle.
module dot_bench;
  reg ap_clk = 0, ap_rst = 1, ap_start = 0;
  wire ap_done, arg0_ce0;
  wire [3:0] arg0_address0;
  wire [31:0] ap_return;
  reg [31:0] arg0_q0;

  dot dut(.ap_clk, .ap_rst, .ap_start, .ap_done, .arg0_address0, .arg0_ce0, .arg0_q0, .ap_return);

  always #1 ap_clk = !ap_clk;

  always @(posedge ap_clk) begin
    {ap_rst, ap_start} <= {1'b0, ap_rst};
    if (arg0_ce0) arg0_q0 <= 100 + arg0_address0;
    if (!ap_rst && ap_done) begin
      $display("result %0d", ap_return);
      $finish(0);
    end
  end

  initial #1000 $fatal(1, "it never ended");
endmodule
