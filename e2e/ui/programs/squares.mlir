// Squares
func.func @main() -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %cells = memref.alloc() : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %number = arith.index_cast %tx : index to i32
    %square = arith.muli %number, %number : i32
    memref.store %square, %cells[%tx] : memref<4xi32>
    gpu.terminator
  }
  scf.for %i = %c0 to %c4 step %c1 {
    %cell = memref.load %cells[%i] : memref<4xi32>
    vector.print %cell : i32
  }
  return %c4 : index
}
