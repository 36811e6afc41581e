// Counter
func.func @count(
    %cells: memref<32x32xf32> {kernelpad.default = "zeros"},
    %amount: f32 {kernelpad.default = 1.0, kernelpad.range = [-1.0, 1.0]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c32, %c32) step (%c1, %c1) {
    %old = memref.load %cells[%i, %j] : memref<32x32xf32>
    %new = arith.addf %old, %amount : f32
    memref.store %new, %cells[%i, %j] : memref<32x32xf32>
    scf.reduce
  }
  return
}
