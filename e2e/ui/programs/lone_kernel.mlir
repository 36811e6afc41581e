// Lone kernel
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @number(%out: memref<6xi32> {kernelpad.default = "zeros"}) kernel {
      %place = gpu.global_id x
      %block = gpu.block_id x
      %c1 = arith.constant 1 : index
      %next = arith.addi %block, %c1 : index
      %value = arith.index_cast %next : index to i32
      memref.store %value, %out[%place] : memref<6xi32>
      gpu.return
    }
  }
}
