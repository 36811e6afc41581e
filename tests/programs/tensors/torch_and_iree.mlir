// Not MLIR 22, which has neither torch-mlir's dialects nor IREE's.
// Their ops in old and new spellings, on tensors and on memrefs.
util.func private @show(%values: tensor<?xi32>) {
  %any = tensor.cast %values : tensor<?xi32> to tensor<*xi32>
  func.call @printMemrefI32(%any) : (tensor<*xi32>) -> ()
  util.return
}

func.func private @larger(%a: i32, %b: i32) -> i32 {
  %larger = arith.maxsi %a, %b : i32
  return %larger : i32
}

util.func public @main() {
  %digits = util.unfoldable_constant dense<[3, 1, 4, 1, 5, 9]> : tensor<6xi32>
  %ten = util.unfoldable_constant dense<10> : tensor<i32>
  %x, %start = util.optimization_barrier %digits, %ten : tensor<6xi32>, tensor<i32>

  %sums:2 = iree_linalg_ext.scan dimension(0) inclusive(false)
      ins(%x : tensor<6xi32>) outs(%x, %start : tensor<6xi32>, tensor<i32>) {
  ^bb0(%sum: i32, %term: i32):
    %next = arith.addi %sum, %term : i32
    iree_linalg_ext.yield %next : i32
  } -> tensor<6xi32>, tensor<i32>
  %0 = tensor.cast %sums#0 : tensor<6xi32> to tensor<?xi32>
  // CHECK: [10, 13, 14, 18, 19, 24]
  util.call @show(%0) : (tensor<?xi32>) -> ()

  %peaks:2 = "tm_tensor.scan"(%x, %x, %start) <{dimension = 0 : i64, inclusive = true,
      operandSegmentSizes = array<i32: 1, 2>}> ({
  ^bb0(%peak: i32, %term: i32):
    %next = func.call @larger(%peak, %term) : (i32, i32) -> i32
    "tm_tensor.yield"(%next) : (i32) -> ()
  }) : (tensor<6xi32>, tensor<6xi32>, tensor<i32>) -> (tensor<6xi32>, tensor<i32>)
  %1 = tensor.cast %peaks#0 : tensor<6xi32> to tensor<?xi32>
  // CHECK: [3, 3, 4, 4, 5, 9]
  util.call @show(%1) : (tensor<?xi32>) -> ()

  // As torch.bincount does, it ignores its updates.
  %one = arith.constant 1 : i32
  %zeros = arith.constant dense<0> : tensor<10xi32>
  %bins = tensor.expand_shape %x [[0, 1]] output_shape [6, 1] : tensor<6xi32> into tensor<6x1xi32>
  %counts = tm_tensor.scatter unique_indices(false)
      ins(%x, %bins : tensor<6xi32>, tensor<6x1xi32>) outs(%zeros : tensor<10xi32>) {
  ^bb0(%unused: i32, %count: i32):
    %next = arith.addi %count, %one : i32
    tm_tensor.yield %next : i32
  } -> tensor<10xi32>
  %2 = tensor.cast %counts : tensor<10xi32> to tensor<?xi32>
  // CHECK: [0, 2, 0, 1, 1, 1, 0, 0, 0, 1]
  util.call @show(%2) : (tensor<?xi32>) -> ()

  // Each place is a column, then a row, and starts a slice of the row.
  %grid = arith.constant dense<0> : tensor<2x5xi32>
  %places = arith.constant dense<[[2, 0], [0, 1]]> : tensor<2x2xi64>
  %slices = tensor.expand_shape %x [[0, 1]] output_shape [2, 3] : tensor<6xi32> into tensor<2x3xi32>
  %placed = tm_tensor.scatter <dimension_map = [1, 0]> unique_indices(true)
      ins(%slices, %places : tensor<2x3xi32>, tensor<2x2xi64>) outs(%grid : tensor<2x5xi32>) {
  ^bb0(%new: i32, %old: i32):
    tm_tensor.yield %new : i32
  } -> tensor<2x5xi32>
  %flat = tensor.collapse_shape %placed [[0, 1]] : tensor<2x5xi32> into tensor<10xi32>
  %3 = tensor.cast %flat : tensor<10xi32> to tensor<?xi32>
  // CHECK: [0, 0, 3, 1, 4, 1, 5, 9, 0, 0]
  util.call @show(%3) : (tensor<?xi32>) -> ()

  // A batch of two axes, with the axis of the indices left out.
  %batch = tensor.expand_shape %x [[0, 1]] output_shape [3, 2] : tensor<6xi32> into tensor<3x2xi32>
  %marks = iree_linalg_ext.scatter {lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1]]>}
      dimension_map = [0] unique_indices(false)
      ins(%batch, %batch : tensor<3x2xi32>, tensor<3x2xi32>) outs(%zeros : tensor<10xi32>) {
  ^bb0(%new: i32, %old: i32):
    %next = arith.addi %new, %old : i32
    iree_linalg_ext.yield %next : i32
  } -> tensor<10xi32>
  %4 = tensor.cast %marks : tensor<10xi32> to tensor<?xi32>
  // CHECK: [0, 2, 0, 3, 4, 5, 0, 0, 0, 9]
  util.call @show(%4) : (tensor<?xi32>) -> ()

  // In place, on part of a memref.
  %array = bufferization.to_buffer %x : tensor<6xi32> to memref<6xi32>
  %tail = memref.subview %array[1] [5] [1] : memref<6xi32> to memref<5xi32, strided<[1], offset: 1>>
  iree_linalg_ext.sort outs(%tail : memref<5xi32, strided<[1], offset: 1>>) {
  ^bb0(%a: i32, %b: i32):
    %is_in_order = arith.cmpi sge, %a, %b : i32
    iree_linalg_ext.yield %is_in_order : i1
  }
  %sorted = bufferization.to_tensor %array : memref<6xi32> to tensor<6xi32>
  %5 = tensor.cast %sorted : tensor<6xi32> to tensor<?xi32>
  // CHECK: [3, 9, 5, 4, 1, 1]
  util.call @show(%5) : (tensor<?xi32>) -> ()

  // The outs hold the best so far, and the indices are given.
  %names = arith.constant dense<[60, 50, 40, 30, 20, 10]> : tensor<6xi32>
  %least = arith.constant dense<[2, 99, 99]> : tensor<3xi32>
  %whose = arith.constant dense<[70, 0, 0]> : tensor<3xi32>
  %best:2 = iree_linalg_ext.topk dimension(0) ins(%x, %names : tensor<6xi32>, tensor<6xi32>)
      outs(%least, %whose : tensor<3xi32>, tensor<3xi32>) {
  ^bb0(%a: i32, %b: i32):
    %is_better = arith.cmpi slt, %a, %b : i32
    iree_linalg_ext.yield %is_better : i1
  } -> tensor<3xi32>, tensor<3xi32>
  %6 = tensor.cast %best#1 : tensor<3xi32> to tensor<?xi32>
  // CHECK: [30, 50, 70]
  util.call @show(%6) : (tensor<?xi32>) -> ()
  util.return
}

func.func private @printMemrefI32(tensor<*xi32>)
