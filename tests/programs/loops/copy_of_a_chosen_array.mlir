// Each point copies one of two arrays to memory of its own.

!row = memref<4xi32>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %three = arith.constant 3 : i32
  %five = arith.constant 5 : i32
  %a = memref.alloc() : !row
  %b = memref.alloc() : !row
  %out = memref.alloc() : !row
  linalg.fill ins(%three : i32) outs(%a : !row)
  linalg.fill ins(%five : i32) outs(%b : !row)
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %is_second = arith.cmpi eq, %i, %c1 : index
    %chosen = arith.select %is_second, %a, %b : !row
    %own = memref.alloca() : !row
    memref.copy %chosen, %own : !row to !row
    %x = memref.load %own[%i] : !row
    memref.store %x, %out[%i] : !row
  }
  %first = memref.load %out[%c0] : !row
  %second = memref.load %out[%c1] : !row
  // CHECK: 5
  vector.print %first : i32
  // CHECK-NEXT: 3
  vector.print %second : i32
  return
}
