// Adds `amount` to every element, `steps` times.
func.func @count(%field: memref<4x8xf32>, %amount: f32, %steps: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %step = %zero to %steps step %one : i64 {
    scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c8) step (%c1, %c1) {
      %old = memref.load %field[%i, %j] : memref<4x8xf32>
      %new = arith.addf %old, %amount : f32
      memref.store %new, %field[%i, %j] : memref<4x8xf32>
      scf.reduce
    }
  }
  return
}
