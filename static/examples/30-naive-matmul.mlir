// Naive matrix product
// One thread for each element of the result, which walks along a row and down a column.
//
// Every thread reads 32 values from global memory, and its neighbours read many of the same ones
// again. Open Threads and pick a thread to see its row of `%a` and its column of `%b`. The tiled
// product shares those reads.
//
// group: Classic kernels

!matrix = memref<16x16xf32>

func.func @main(
    %c: !matrix {kernelpad.default = "zeros"},
    %a: !matrix {kernelpad.default = "noise"},
    %b: !matrix {kernelpad.default = "noise"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c2, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c8, %sz = %c1) {
    // x runs along a row, so that neighbouring threads touch neighbouring addresses.
    %column = gpu.global_id x
    %row = gpu.global_id y
    %dot = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %zero) -> (f32) {
      %left = memref.load %a[%row, %k] : !matrix
      %right = memref.load %b[%k, %column] : !matrix
      %more = math.fma %left, %right, %sum : f32
      scf.yield %more : f32
    }
    memref.store %dot, %c[%row, %column] : !matrix
    gpu.terminator
  }
  return
}
