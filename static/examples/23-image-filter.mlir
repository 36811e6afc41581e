// Image filter
// A Gaussian blur and then Sobel's edge detector, as four convolutions on tensors.
//
// Blurring the rows and then the columns takes 34 products a pixel, where a square window would
// take 289. Blurred noise is a landscape, and the result is bright where that is steep. The sizes
// are dynamic, so you can drop a picture of your own on the page.
//
// group: Health and life

!image = tensor<?x?xf32>

// Keeps only the pixels where the whole window fits, so the image shrinks.
func.func private @convolve(%image: !image, %window: !image) -> !image {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %0 = tensor.dim %image, %c0 : !image
  %1 = tensor.dim %window, %c0 : !image
  %rows = affine.apply affine_map<(n, w) -> (n - w + 1)>(%0, %1)
  %2 = tensor.dim %image, %c1 : !image
  %3 = tensor.dim %window, %c1 : !image
  %columns = affine.apply affine_map<(n, w) -> (n - w + 1)>(%2, %3)
  %black = tensor.splat %zero[%rows, %columns] : !image
  %result = linalg.conv_2d ins(%image, %window : !image, !image) outs(%black : !image) -> !image
  return %result : !image
}

// A bell curve of 17 points, as one row or one column.
func.func private @bell(%rows: index, %columns: index, %width: f32) -> !image {
  %middle = arith.constant 8.0 : f32
  %minus_half = arith.constant -0.5 : f32
  %root_two_pi = arith.constant 2.50662827 : f32
  %area = arith.mulf %root_two_pi, %width : f32
  %weights = tensor.generate %rows, %columns {
    ^bb0(%y: index, %x: index):
      %0 = arith.addi %y, %x : index
      %1 = arith.index_cast %0 : index to i32
      %place = arith.sitofp %1 : i32 to f32
      %2 = arith.subf %place, %middle : f32
      %distance = arith.divf %2, %width : f32
      %3 = arith.mulf %distance, %distance : f32
      %4 = arith.mulf %minus_half, %3 : f32
      %height = math.exp %4 : f32
      %weight = arith.divf %height, %area : f32
      tensor.yield %weight : f32
  } : !image
  return %weights : !image
}

func.func @main(
    %image: !image {kernelpad.default = "noise", kernelpad.shape = [146, 146]},
    %blur: f32 {kernelpad.default = 2.4, kernelpad.range = [0.6, 3.0]}) -> !image {
  %c1 = arith.constant 1 : index
  %c17 = arith.constant 17 : index
  %along_rows = call @bell(%c1, %c17, %blur) : (index, index, f32) -> !image
  %along_columns = call @bell(%c17, %c1, %blur) : (index, index, f32) -> !image
  %streaked = call @convolve(%image, %along_rows) : (!image, !image) -> !image
  %blurred = call @convolve(%streaked, %along_columns) : (!image, !image) -> !image

  %0 = arith.constant dense<[[-1.0, 0.0, 1.0], [-2.0, 0.0, 2.0], [-1.0, 0.0, 1.0]]>
      : tensor<3x3xf32>
  %1 = arith.constant dense<[[-1.0, -2.0, -1.0], [0.0, 0.0, 0.0], [1.0, 2.0, 1.0]]>
      : tensor<3x3xf32>
  %sobel_x = tensor.cast %0 : tensor<3x3xf32> to !image
  %sobel_y = tensor.cast %1 : tensor<3x3xf32> to !image
  %slope_x = call @convolve(%blurred, %sobel_x) : (!image, !image) -> !image
  %slope_y = call @convolve(%blurred, %sobel_y) : (!image, !image) -> !image

  %2 = arith.mulf %slope_x, %slope_x : !image
  %3 = math.fma %slope_y, %slope_y, %2 : !image
  %edges = math.sqrt %3 : !image
  return %edges : !image
}
