// Carried values change all at once, and a load is not moved past a store to the same place.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %out = memref.alloc() : memref<4x3xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%x, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %0:3 = scf.for %1 = %c0 to %x step %c1 iter_args(%2 = %c1, %3 = %c2, %4 = %c4) -> (index, index, index) {
      %5 = arith.addi %2, %c1 : index
      %6 = arith.muli %3, %c2 : index
      scf.yield %4, %5, %6 : index, index, index
    }
    memref.store %0#0, %out[%x, %c0] : memref<4x3xindex>
    %7 = memref.load %out[%x, %c0] : memref<4x3xindex>
    memref.store %0#1, %out[%x, %c0] : memref<4x3xindex>
    memref.store %7, %out[%x, %c1] : memref<4x3xindex>
    memref.store %0#2, %out[%x, %c2] : memref<4x3xindex>
    gpu.terminator
  }
  // CHECK: [[2, 1, 4], [2, 4, 4], [5, 4, 4], [5, 4, 10]]
  printf.print_format "{}\n", %out : memref<4x3xindex>
  return
}
