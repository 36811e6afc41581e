// Prints 49, which a kernel works out.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %squares = memref.alloc() : memref<8xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    %i = arith.index_cast %tx : index to i32
    %square = arith.muli %i, %i : i32
    memref.store %square, %squares[%tx] : memref<8xi32>
    gpu.terminator
  }
  %last = memref.load %squares[%c7] : memref<8xi32>
  vector.print %last : i32
  return
}
