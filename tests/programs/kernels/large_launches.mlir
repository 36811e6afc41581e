// A grid and a block over any WebGPU device's limits keep their ids and sizes.
func.func @mark(%blocks: index, %width: index, %depth: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = memref.alloc(%blocks, %depth, %width) : memref<?x?x?xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %blocks, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %width, %sy = %c1, %sz = %depth) {
    %y = gpu.global_id y
    %0 = affine.apply affine_map<(y, z, x)[g, d, w] -> (y * 3 + z * 5 + x + g + d + w)>(%y, %tz, %tx)[%gy, %sz, %sx]
    %1 = memref.load %out[%by, %tz, %tx] : memref<?x?x?xindex>
    %2 = arith.addi %0, %1 : index
    memref.store %2, %out[%by, %tz, %tx] : memref<?x?x?xindex>
    gpu.terminator
  }
  %sum = scf.parallel (%i, %j, %k) = (%c0, %c0, %c0) to (%blocks, %depth, %width) step (%c1, %c1, %c1) init (%c0) -> index {
    %0 = memref.load %out[%i, %j, %k] : memref<?x?x?xindex>
    scf.reduce(%0 : index) {
    ^bb0(%a: index, %b: index):
      %1 = arith.xori %a, %b : index
      scf.reduce.return %1 : index
    }
  }
  vector.print %sum : index
  return
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c21 = arith.constant 21 : index
  %c99 = arith.constant 99 : index
  %c66001 = arith.constant 66001 : index
  // CHECK: 132995
  call @mark(%c66001, %c1, %c1) : (index, index, index) -> ()
  // CHECK: 151
  call @mark(%c3, %c21, %c99) : (index, index, index) -> ()
  // CHECK: 23
  call @mark(%c3, %c21, %c3) : (index, index, index) -> ()
  return
}
