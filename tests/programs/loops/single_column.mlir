// The column of an N×1 array is contiguous, whatever padding other arrays get.
func.func @fill(%out: memref<?xi32, strided<[1]>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %out, %c0 : memref<?xi32, strided<[1]>>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %0 = arith.index_cast %i : index to i32
    memref.store %0, %out[%i] : memref<?xi32, strided<[1]>>
  }
  return
}

func.func @main() {
  %c6 = arith.constant 6 : index
  %tall = memref.alloc(%c6) : memref<?x1xi32>
  %column = memref.subview %tall[0, 0] [%c6, 1] [1, 1] : memref<?x1xi32> to memref<?xi32, strided<[1]>>
  call @fill(%column) : (memref<?xi32, strided<[1]>>) -> ()
  %any = memref.cast %tall : memref<?x1xi32> to memref<*xi32>
  // CHECK: [[0], [1], [2], [3], [4], [5]]
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}

func.func private @printMemrefI32(memref<*xi32>)
