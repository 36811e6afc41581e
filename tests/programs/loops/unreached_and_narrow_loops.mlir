// Time loops whose steps are counted before they run: in an i8, and where a value rules them out.

!row = memref<64xi32>

func.func private @step(%from: !row, %to: !row) {
  %one = arith.constant 1 : i32
  affine.parallel (%i) = (0) to (64) {
    %x = affine.load %from[%i] : !row
    %y = arith.addi %x, %one : i32
    affine.store %y, %to[%i] : !row
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %low = arith.constant -100 : i8
  %high = arith.constant 101 : i8
  %by = arith.constant 1 : i8
  %a = memref.alloc() : !row
  %b = memref.alloc() : !row
  linalg.fill ins(%zero : i32) outs(%a : !row)
  %r:2 = scf.for %t = %low to %high step %by iter_args(%u = %a, %v = %b) -> (!row, !row) : i8 {
    func.call @step(%u, %v) : (!row, !row) -> ()
    scf.yield %v, %u : !row, !row
  }
  %never:2 = scf.for %s = %c1 to %c0 step %c1 iter_args(%p = %r#0, %q = %r#1) -> (!row, !row) {
    %inner:2 = scf.for %t = %c0 to %s step %c1 iter_args(%u = %p, %v = %q) -> (!row, !row) {
      func.call @step(%u, %v) : (!row, !row) -> ()
      scf.yield %v, %u : !row, !row
    }
    scf.yield %inner#0, %inner#1 : !row, !row
  }
  func.call @step(%never#0, %never#1) : (!row, !row) -> ()
  %last = memref.load %never#1[%c1] : !row
  // CHECK: 202
  vector.print %last : i32
  return
}
