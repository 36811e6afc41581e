// Two entries
func.func @double(%n: i32 {kernelpad.default = 3}) {
  %sum = arith.addi %n, %n : i32
  vector.print %sum : i32
  return
}

func.func @square(%n: i32 {kernelpad.default = 5}) {
  %product = arith.muli %n, %n : i32
  vector.print %product : i32
  return
}
