// A quantized layer in TOSA: a convolution, a rescale, a pool, and the place of the largest.
func.func private @printMemrefI32(tensor<*xi32>)

func.func @main() {
  %pixels = "tosa.const"() <{values = dense<[3, 1, 4, 1, 5, 9, 2, 6, 5]> : tensor<9xi8>}>
      : () -> tensor<9xi8>
  %square = tosa.const_shape {values = dense<[1, 3, 3, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %image = tosa.reshape %pixels, %square : (tensor<9xi8>, !tosa.shape<4>) -> tensor<1x3x3x1xi8>
  %kernel = "tosa.const"() <{values = dense<[[[[1], [2]], [[3], [4]]]]> : tensor<1x2x2x1xi8>}>
      : () -> tensor<1x2x2x1xi8>
  %bias = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %one = "tosa.const"() <{values = dense<1> : tensor<1xi8>}> : () -> tensor<1xi8>
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %sums = tosa.conv2d %image, %kernel, %bias, %one, %zero
      {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>,
       stride = array<i64: 1, 1>}
      : (tensor<1x3x3x1xi8>, tensor<1x2x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>)
      -> tensor<1x2x2x1xi32>

  // Halves 19, 51, 32 and 52, and adds 1.
  %half = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %none = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %bytes = tosa.rescale %sums, %half, %shift, %none, %one
      {input_unsigned = false, output_unsigned = false, per_channel = false,
       rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<1x2x2x1xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>)
      -> tensor<1x2x2x1xi8>
  %means = tosa.avg_pool2d %bytes, %zero, %zero
      {acc_type = i32, kernel = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 0>,
       stride = array<i64: 1, 1>}
      : (tensor<1x2x2x1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x2x1xi8>
  %wide = tosa.cast %means : (tensor<1x1x2x1xi8>) -> tensor<1x1x2x1xi32>
  %shown = tensor.cast %wide : tensor<1x1x2x1xi32> to tensor<*xi32>
  // CHECK: 14
  // CHECK: 27
  call @printMemrefI32(%shown) : (tensor<*xi32>) -> ()

  %places = tosa.argmax %means {axis = 2 : i32} : (tensor<1x1x2x1xi8>) -> tensor<1x1x1xi32>
  %c0 = arith.constant 0 : index
  %place = tensor.extract %places[%c0, %c0, %c0] : tensor<1x1x1xi32>
  // CHECK: 1
  vector.print %place : i32
  return
}
