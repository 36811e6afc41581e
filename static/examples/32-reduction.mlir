// Reduction
// Sums 2,048 numbers by hand: within each 32 threads, then each block, then the grid.
//
// In five rounds of `gpu.shuffle`, 32 threads trade partial sums until all have the total.
// Workgroup memory joins two such totals into the block's, which is one bar here. Blocks cannot
// wait for one another, so a second launch adds up the bars.
//
// group: Classic kernels

!shared = memref<2xf32, #gpu.address_space<workgroup>>

// Each thread adds the value of the one that is 1, 2, 4, 8 and then 16 away.
func.func private @sum_of_32(%value: f32) -> f32 {
  %first = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %rounds = arith.constant 5 : i32
  %width = arith.constant 32 : i32
  %sum = scf.for %round = %first to %rounds step %one iter_args(%mine = %value) -> (f32) : i32 {
    %distance = arith.shli %one, %round : i32
    %theirs, %valid = gpu.shuffle xor %mine, %distance, %width : f32
    %both = arith.addf %mine, %theirs : f32
    scf.yield %both : f32
  }
  return %sum : f32
}

func.func @main(
    %block_sums: memref<32xf32> {kernelpad.default = "zeros", kernelpad.view = "bars"},
    %values: memref<2048xf32> {kernelpad.default = "blob"},
    %total: memref<f32> {kernelpad.default = "zeros"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32

  gpu.launch blocks(%block, %by, %bz) in (%gx = %c32, %gy = %c1, %gz = %c1)
             threads(%thread, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%group_sums: !shared) {
    %i = gpu.global_id x
    %value = memref.load %values[%i] : memref<2048xf32>
    %group_sum = func.call @sum_of_32(%value) : (f32) -> f32
    %group = arith.divui %thread, %c32 : index
    %lane = arith.remui %thread, %c32 : index
    %leads_group = arith.cmpi eq, %lane, %c0 : index
    scf.if %leads_group {
      memref.store %group_sum, %group_sums[%group] : !shared
    }
    gpu.barrier

    %leads_block = arith.cmpi eq, %thread, %c0 : index
    scf.if %leads_block {
      %block_sum = scf.for %g = %c0 to %c2 step %c1 iter_args(%sum = %zero) -> (f32) {
        %0 = memref.load %group_sums[%g] : !shared
        %1 = arith.addf %sum, %0 : f32
        scf.yield %1 : f32
      }
      memref.store %block_sum, %block_sums[%block] : memref<32xf32>
    }
    gpu.terminator
  }

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%thread, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %block_sum = memref.load %block_sums[%thread] : memref<32xf32>
    %sum = func.call @sum_of_32(%block_sum) : (f32) -> f32
    %is_first = arith.cmpi eq, %thread, %c0 : index
    scf.if %is_first {
      memref.store %sum, %total[] : memref<f32>
    }
    gpu.terminator
  }

  %answer = memref.load %total[] : memref<f32>
  vector.print %answer : f32
  return
}
