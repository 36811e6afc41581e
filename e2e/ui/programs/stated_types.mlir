func.func @main(%bytes: memref<4x6xui8>, %z: memref<4x6xcomplex<f32>>, %by: complex<f32>) -> complex<f32> {
  linalg.map outs(%z : memref<4x6xcomplex<f32>>) (%old: complex<f32>) {
    %new = complex.mul %old, %by : complex<f32>
    linalg.yield %new : complex<f32>
  }
  return %by : complex<f32>
}
