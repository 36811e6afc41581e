// Views of one allocation: strided, rank-reduced, transposed, reshaped and reinterpreted.
memref.global @grid : memref<3x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %grid = memref.get_global @grid : memref<3x4xi32>
  %corners = memref.subview %grid[0, %c1] [2, %c2] [2, 2]
    : memref<3x4xi32> to memref<2x?xi32, strided<[8, 2], offset: ?>>
  %0 = memref.cast %corners : memref<2x?xi32, strided<[8, 2], offset: ?>> to memref<*xi32>
  // CHECK: offset = 1 sizes = [2, 2] strides = [8, 2] data = [[1, 3], [9, 11]]
  call @printMemrefI32(%0) : (memref<*xi32>) -> ()

  %column = memref.subview %grid[0, 2] [3, 1] [1, 1]
    : memref<3x4xi32> to memref<3xi32, strided<[4], offset: 2>>
  %copy = memref.alloca() : memref<3xi32>
  memref.copy %column, %copy : memref<3xi32, strided<[4], offset: 2>> to memref<3xi32>
  %1 = memref.cast %copy : memref<3xi32> to memref<*xi32>
  // CHECK: [2, 6, 10]
  call @printMemrefI32(%1) : (memref<*xi32>) -> ()

  %turned = memref.transpose %grid (i, j) -> (j, i) : memref<3x4xi32> to memref<4x3xi32, strided<[1, 4]>>
  %at = memref.load %turned[%c1, %c2] : memref<4x3xi32, strided<[1, 4]>>
  // CHECK: 9
  vector.print %at : i32

  %flat = memref.collapse_shape %grid [[0, 1]] : memref<3x4xi32> into memref<12xi32>
  %pairs = memref.expand_shape %flat [[0, 1]] output_shape [6, 2] : memref<12xi32> into memref<6x2xi32>
  %fifth = memref.load %pairs[%c2, %c1] : memref<6x2xi32>
  // CHECK: 5
  vector.print %fifth : i32

  %diagonal = memref.reinterpret_cast %grid to offset: [1], sizes: [3], strides: [5]
    : memref<3x4xi32> to memref<3xi32, strided<[5], offset: 1>>
  %2 = memref.cast %diagonal : memref<3xi32, strided<[5], offset: 1>> to memref<*xi32>
  // CHECK: [1, 6, 11]
  call @printMemrefI32(%2) : (memref<*xi32>) -> ()
  %rank = memref.rank %2 : memref<*xi32>
  // CHECK: 1
  vector.print %rank : index
  return
}

func.func private @printMemrefI32(memref<*xi32>)
