// c = a · b in 16×16 tiles of workgroup memory.
func.func @matmul(%a: memref<256x256xf32>, %b: memref<256x256xf32>, %c: memref<256x256xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c256 = arith.constant 256 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c16, %gy = %c16, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c16, %sy = %c16, %sz = %c1)
             workgroup(%a_tile : memref<16x16xf32, #gpu.address_space<workgroup>>,
                       %b_tile : memref<16x16xf32, #gpu.address_space<workgroup>>) {
    %zero = arith.constant 0.0 : f32
    %top = arith.muli %by, %c16 : index
    %left = arith.muli %bx, %c16 : index
    %row = arith.addi %top, %ty : index
    %column = arith.addi %left, %tx : index
    %total = scf.for %tile = %c0 to %c256 step %c16 iter_args(%so_far = %zero) -> f32 {
      %a_column = arith.addi %tile, %tx : index
      %b_row = arith.addi %tile, %ty : index
      %from_a = memref.load %a[%row, %a_column] : memref<256x256xf32>
      %from_b = memref.load %b[%b_row, %column] : memref<256x256xf32>
      memref.store %from_a, %a_tile[%ty, %tx] : memref<16x16xf32, #gpu.address_space<workgroup>>
      memref.store %from_b, %b_tile[%ty, %tx] : memref<16x16xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %with_tile = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %so_far) -> f32 {
        %x = memref.load %a_tile[%ty, %k] : memref<16x16xf32, #gpu.address_space<workgroup>>
        %y = memref.load %b_tile[%k, %tx] : memref<16x16xf32, #gpu.address_space<workgroup>>
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      gpu.barrier
      scf.yield %with_tile : f32
    }
    memref.store %total, %c[%row, %column] : memref<256x256xf32>
    gpu.terminator
  }
  return
}
