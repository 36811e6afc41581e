// A million slices of π
// Sums the slices under a curve, in parallel.
//
// The area under 4 / (1 + x²) from 0 to 1 is π. `scf.reduce` says only how to combine two values,
// and the compiler builds the tree that combines a million. In the WGSL, one kernel leaves 65,536
// partial sums, and the next 256.
//
// group: First programs

func.func @main(%slices: index {kernelpad.default = 1000000, kernelpad.range = [1, 4000000]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %0 = arith.index_cast %slices : index to i32
  %count = arith.sitofp %0 : i32 to f32

  %sum = scf.parallel (%i) = (%c0) to (%slices) step (%c1) init (%zero) -> f32 {
    %half = arith.constant 0.5 : f32
    %f4 = arith.constant 4.0 : f32
    %1 = arith.index_cast %i : index to i32
    %2 = arith.sitofp %1 : i32 to f32
    %3 = arith.addf %2, %half : f32
    %x = arith.divf %3, %count : f32
    %4 = math.fma %x, %x, %one : f32
    %height = arith.divf %f4, %4 : f32
    scf.reduce(%height : f32) {
    ^bb0(%a: f32, %b: f32):
      %5 = arith.addf %a, %b : f32
      scf.reduce.return %5 : f32
    }
  }

  // CHECK: 3.14159
  %pi = arith.divf %sum, %count : f32
  vector.print %pi : f32
  return
}
