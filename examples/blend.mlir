// y = min(255, (a·alpha + b·(255 − alpha)) / 256 + offset), with no clock and no register.
hw.module @blend(in %a: i8, in %b: i8, in %alpha: i8, in %offset: i8, out y: i8) {
  %zeros = hw.constant 0 : i8
  %ones = hw.constant 255 : i8
  %beta = comb.sub %ones, %alpha : i8
  %a16 = comb.concat %zeros, %a : i8, i8
  %b16 = comb.concat %zeros, %b : i8, i8
  %alpha16 = comb.concat %zeros, %alpha : i8, i8
  %beta16 = comb.concat %zeros, %beta : i8, i8
  %offset16 = comb.concat %zeros, %offset : i8, i8
  %left = comb.mul %a16, %alpha16 : i16
  %right = comb.mul %b16, %beta16 : i16
  %mixed = comb.add %left, %right : i16
  %high = comb.extract %mixed from 8 : (i16) -> i8
  %high16 = comb.concat %zeros, %high : i8, i8
  %sum = comb.add %high16, %offset16 : i16
  %low = comb.extract %sum from 0 : (i16) -> i8
  %overflow = comb.extract %sum from 8 : (i16) -> i1
  %y = comb.mux %overflow, %ones, %low : i8
  hw.output %y : i8
}
