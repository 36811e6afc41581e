// Tensors are fused while arithmetic on constant vectors is still there.
func.func @main() {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %values = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %squares = arith.mulf %values, %values : tensor<3xf32>
  %last = vector.transfer_read %squares[%c1], %zero : tensor<3xf32>, vector<2xf32>
  %weights = arith.constant dense<[10.0, 100.0]> : vector<2xf32>
  %doubled = arith.addf %weights, %weights : vector<2xf32>
  %weighed = arith.mulf %last, %doubled : vector<2xf32>
  // CHECK: ( 80, 1800 )
  vector.print %weighed : vector<2xf32>
  return
}
