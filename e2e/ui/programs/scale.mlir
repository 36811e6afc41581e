// Scale
func.func @scale(
    %a: memref<?x?xf32> {kernelpad.default = "ramp", kernelpad.shape = [8, 12]},
    %factor: f32 {kernelpad.default = 2.0, kernelpad.range = [0.0, 4.0]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %a, %c0 : memref<?x?xf32>
  %columns = memref.dim %a, %c1 : memref<?x?xf32>
  scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %columns) step (%c1, %c1) {
    %old = memref.load %a[%i, %j] : memref<?x?xf32>
    %scaled = arith.mulf %old, %factor : f32
    memref.store %scaled, %a[%i, %j] : memref<?x?xf32>
    scf.reduce
  }
  return
}
