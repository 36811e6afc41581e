// Recursion far deeper than Python's stack, and each kind of scf region.
func.func @sum_to(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %zero : i64
  %sum = scf.if %done -> i64 {
    scf.yield %zero : i64
  } else {
    %less = arith.subi %n, %one : i64
    %rest = func.call @sum_to(%less) : (i64) -> i64
    %all = arith.addi %rest, %n : i64
    scf.yield %all : i64
  }
  return %sum : i64
}

func.func @main() {
  %c0 = index.constant 0
  %c1 = index.constant 1
  %c4 = index.constant 4
  %deep = arith.constant 5000 : i64
  %sum = call @sum_to(%deep) : (i64) -> i64
  // CHECK: 12502500
  vector.print %sum : i64

  // CHECK: 4 1 0 4
  %last:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %c0, %b = %c1) -> (index, index) {
    %picked = scf.index_switch %i -> index
    case 0 { scf.yield %c4 : index }
    case 3 { scf.yield %c4 : index }
    default { scf.yield %a : index }
    scf.execute_region {
      vector.print %picked : index
      scf.yield
    }
    scf.yield %b, %a : index, index
  }

  %root = scf.while (%n = %c1) : (index) -> index {
    %square = index.mul %n, %n
    %limit = index.constant 200
    %more = index.cmp slt(%square, %limit)
    scf.condition(%more) %n : index
  } do {
  ^bb0(%n: index):
    %next = index.add %n, %c1
    scf.yield %next : index
  }
  // CHECK: 15
  vector.print %root : index
  return
}
