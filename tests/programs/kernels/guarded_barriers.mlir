// Barriers under a branch and in loops whose conditions depend on the thread.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %out = memref.alloc() : memref<8xindex>
  %sums = memref.alloc() : memref<4xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%x, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1)
             workgroup(%tile: memref<4xindex, #gpu.address_space<workgroup>>) {
    %inside = arith.cmpi ult, %x, %c8 : index
    %total = scf.if %inside -> index {
      %sum = scf.for %i = %x to %c8 step %sx iter_args(%so_far = %c0) -> index {
        memref.store %i, %tile[%x] : memref<4xindex, #gpu.address_space<workgroup>>
        gpu.barrier
        %mirror = arith.subi %c3, %x : index
        %theirs = memref.load %tile[%mirror] : memref<4xindex, #gpu.address_space<workgroup>>
        memref.store %theirs, %out[%i] : memref<8xindex>
        gpu.barrier
        %next = arith.addi %so_far, %theirs : index
        scf.yield %next : index
      }
      scf.yield %sum : index
    } else {
      memref.store %c8, %out[%x] : memref<8xindex>
      scf.yield %c1 : index
    }
    memref.store %total, %sums[%x] : memref<4xindex>
    gpu.terminator
  }
  // CHECK: [3, 2, 1, 0, 7, 6, 5, 4] [10, 8, 6, 4]
  printf.print_format "{} {}\n", %out : memref<8xindex>, %sums : memref<4xindex>
  return
}
