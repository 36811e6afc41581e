// Turns
// Two rows that change places at each call.
func.func @main(
    %from: memref<4xi32> {kernelpad.default = "ramp"},
    %to: memref<4xi32> {kernelpad.default = "zeros"},
    %add: i32 {kernelpad.default = 10, kernelpad.range = [0, 100]},
    %at: index {kernelpad.default = 3, kernelpad.range = [0, 4]},
    %spins: i1 {kernelpad.default = false}) -> (memref<4xi32>, memref<4xi32>, i32) {
  affine.parallel (%i) = (0) to (4) {
    %old = memref.load %from[%i] : memref<4xi32>
    %new = arith.addi %old, %add : i32
    memref.store %new, %to[%i] : memref<4xi32>
  }
  vector.print %add : i32
  %one = memref.load %to[%at] : memref<4xi32>
  scf.while : () -> () {
    scf.condition(%spins)
  } do {
    scf.yield
  }
  return %to, %from, %one : memref<4xi32>, memref<4xi32>, i32
}
