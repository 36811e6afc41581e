// Affine division rounds down and mod is never negative, on the host and on the GPU alike.
#divisions = affine_map<(i)[shift] -> ((i - shift) floordiv 3 * 100 + (i - shift) ceildiv 3 * 10 + (i - shift) mod 3)>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c7 = arith.constant 7 : index
  %out = memref.alloc() : memref<7xi32>
  scf.parallel (%i) = (%c0) to (%c7) step (%c1) {
    %0 = affine.apply #divisions(%i)[%c4]
    %1 = arith.index_cast %0 : index to i32
    memref.store %1, %out[%i] : memref<7xi32>
  }
  %any = memref.cast %out : memref<7xi32> to memref<*xi32>
  // CHECK: [-208, -110, -99, -98, 0, 11, 12]
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()

  %folded = affine.apply affine_map<(i) -> (-7 floordiv 2 * 1000 + -7 ceildiv 2 * 100 + -7 mod 2 * 10 - i * 2 + 4 mod 3)>(%c1)
  %least = affine.min affine_map<(i, j) -> (i, j - 9, 5)>(%c4, %c7)
  %most = affine.max affine_map<(i) -> (-i, i * 2)>(%least)
  %2 = arith.index_cast %folded : index to i32
  // CHECK: -4291 2
  vector.print %2 : i32
  vector.print %most : index
  return
}

func.func private @printMemrefI32(memref<*xi32>)
