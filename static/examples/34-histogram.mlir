// Histogram
// Counts the scores of 4,096 throws of a handful of dice, with atomic additions.
//
// Many threads want the same bin at once, and with a plain load and store some would be lost. Each
// block counts in workgroup memory first, so few additions go to global memory. Press Play and add
// dice one at a time to watch a bell curve form.
//
// group: Classic kernels
// picture: with %dice = 8

// A row for each die, whose faces are 0 to 7, and a column for each throw.
!throws = memref<8x4096xi32>
!bins = memref<64xi32>
!shared = memref<64xi32, #gpu.address_space<workgroup>>

func.func @main(
    %counts: !bins {kernelpad.default = "zeros", kernelpad.view = "bars"},
    %faces: !throws {kernelpad.default = "noise"},
    %dice: index {kernelpad.default = 2, kernelpad.range = [1, 8]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c63 = arith.constant 63 : index
  %c256 = arith.constant 256 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %rows = arith.minsi %dice, %c8 : index
  linalg.fill ins(%zero : i32) outs(%counts : !bins)

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c16, %gy = %c1, %gz = %c1)
             threads(%thread, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1)
             workgroup(%tally: !shared) {
    %keeps_a_bin = arith.cmpi ule, %thread, %c63 : index
    scf.if %keeps_a_bin {
      memref.store %zero, %tally[%thread] : !shared
    }
    gpu.barrier

    %throw = gpu.global_id x
    %score = scf.for %die = %c0 to %rows step %c1 iter_args(%sum = %zero) -> (i32) {
      %face = memref.load %faces[%die, %throw] : !throws
      %more = arith.addi %sum, %face : i32
      scf.yield %more : i32
    }
    %0 = arith.index_castui %score : i32 to index
    %bin = arith.minui %0, %c63 : index
    %1 = memref.atomic_rmw addi %one, %tally[%bin] : (i32, !shared) -> i32
    gpu.barrier

    scf.if %keeps_a_bin {
      %count = memref.load %tally[%thread] : !shared
      %2 = memref.atomic_rmw addi %count, %counts[%thread] : (i32, !bins) -> i32
    }
    gpu.terminator
  }
  return
}
