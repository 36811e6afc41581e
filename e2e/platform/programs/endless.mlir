// Never ends, and never uses the GPU.
func.func @main() {
  %true = arith.constant true
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %turns = scf.while (%n = %zero) : (i32) -> i32 {
    scf.condition(%true) %n : i32
  } do {
  ^bb0(%n: i32):
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  }
  vector.print %turns : i32
  return
}
