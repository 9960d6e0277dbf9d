// Feeds the pipelined blend a pixel a cycle, stalls it now and then, and checks every result.
module blend_bench;
  reg clk = 0, rst = 1, go = 0, stall = 0;
  reg [7:0] a, b, alpha, offset;
  wire [7:0] y;
  wire done;
  integer expected [0:1023];
  integer sent = 0, received = 0, sum;

  blend dut(.*);

  always #1 clk = !clk;

  always @(posedge clk) begin
    if (go && !stall) begin
      sum = (a * alpha + b * (255 - alpha)) / 256 + offset;
      expected[sent] = sum > 255 ? 255 : sum;
      sent = sent + 1;
    end
    if (done) begin
      if (y !== expected[received]) $fatal(1, "pixel %0d is %0d", received, y);
      received = received + 1;
    end
    if (received == 1000) begin
      $display("%0d pixels are right", received);
      $finish(0);
    end
    rst <= 0;
    go <= sent < 1000;
    stall <= $random % 4 == 0;
    {a, b, alpha, offset} <= $random;
  end

  initial #20000 $fatal(1, "only %0d pixels came out", received);
endmodule
