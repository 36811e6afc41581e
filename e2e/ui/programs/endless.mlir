// Endless
func.func @main() {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  %odd = arith.constant 7 : i32
  %last = scf.while (%even = %zero) : (i32) -> i32 {
    %goes_on = arith.cmpi ne, %even, %odd : i32
    scf.condition(%goes_on) %even : i32
  } do {
  ^bb0(%now: i32):
    %next = arith.addi %now, %two : i32
    scf.yield %next : i32
  }
  vector.print %last : i32
  return
}
