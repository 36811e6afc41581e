// Tiled matrix product
// Each block stages 8×8 tiles in workgroup memory, with barriers between the phases.
//
// A value that one thread fetches is used by eight, so global memory is read an eighth as
// often as in the naive product. Delete either `gpu.barrier` and press Check to find the race that
// it prevents, and then "Show the threads" to see it drawn.
//
// group: Classic kernels

!matrix = memref<16x16xf32>
!tile = memref<8x8xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix)
        workgroup(%a_tile: !tile, %b_tile: !tile) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %c16 = arith.constant 16 : index
      %zero = arith.constant 0.0 : f32
      %x = gpu.thread_id x
      %y = gpu.thread_id y
      %column = gpu.global_id x
      %row = gpu.global_id y

      %dot = scf.for %start = %c0 to %c16 step %c8 iter_args(%total = %zero) -> (f32) {
        %0 = arith.addi %start, %x : index
        %1 = memref.load %a[%row, %0] : !matrix
        memref.store %1, %a_tile[%y, %x] : !tile
        %2 = arith.addi %start, %y : index
        %3 = memref.load %b[%2, %column] : !matrix
        memref.store %3, %b_tile[%y, %x] : !tile
        gpu.barrier

        %next = scf.for %k = %c0 to %c8 step %c1 iter_args(%sum = %total) -> (f32) {
          %left = memref.load %a_tile[%y, %k] : !tile
          %right = memref.load %b_tile[%k, %x] : !tile
          %4 = math.fma %left, %right, %sum : f32
          scf.yield %4 : f32
        }
        gpu.barrier
        scf.yield %next : f32
      }
      memref.store %dot, %c[%row, %column] : !matrix
      gpu.return
    }
  }

  func.func @main(
      %c: !matrix {kernelpad.default = "zeros"},
      %a: !matrix {kernelpad.default = "blob"},
      %b: !matrix {kernelpad.default = "noise"}) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c8 = arith.constant 8 : index
    gpu.launch_func @kernels::@matmul blocks in (%c2, %c2, %c1) threads in (%c8, %c8, %c1)
        args(%a : !matrix, %b : !matrix, %c : !matrix)
    return
  }
}
