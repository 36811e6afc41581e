// One allocation behind several arguments; offsets and strides known only at launch; an empty array.
!view = memref<?xi32, strided<[?], offset: ?>>

module attributes {gpu.container_module} {
  memref.global "private" @numbers : memref<8xi32> = dense<[1, 2, 3, 4, 5, 6, 7, 8]>
  gpu.module @kernels {
    gpu.func @add(%from: !view, %to: !view, %unused: memref<f64>, %none: memref<0xi32>, %negate: i1) kernel {
      %c0 = arith.constant 0 : index
      %i = gpu.block_id x
      %0 = memref.load %from[%i] : !view
      %1 = memref.load %to[%i] : !view
      %2 = arith.addi %0, %1 : i32
      %3 = arith.subi %1, %0 : i32
      %4 = arith.select %negate, %3, %2 : i32
      %count = memref.dim %none, %c0 : memref<0xi32>
      %has_any = arith.cmpi ult, %i, %count : index
      scf.if %has_any {
        memref.store %4, %none[%i] : memref<0xi32>
      }
      memref.store %4, %to[%i] : !view
      gpu.return
    }
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c7 = arith.constant 7 : index
    %back = arith.constant -1 : index
    %true = arith.constant true
    %false = arith.constant false
    %numbers = memref.get_global @numbers : memref<8xi32>
    %other = memref.alloc() : memref<8xi32>
    %unused = memref.alloc() : memref<f64>
    %none = memref.alloc() : memref<0xi32>
    %evens = memref.subview %numbers[%c0] [%c4] [%c2] : memref<8xi32> to !view
    %odds = memref.subview %numbers[%c1] [%c4] [%c2] : memref<8xi32> to !view
    %reversed = memref.subview %other[%c7] [%c4] [%back] : memref<8xi32> to !view
    gpu.launch_func @kernels::@add blocks in (%c4, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%evens : !view, %odds : !view, %unused : memref<f64>, %none : memref<0xi32>, %false : i1)
    gpu.launch_func @kernels::@add blocks in (%c4, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%odds : !view, %reversed : !view, %unused : memref<f64>, %none : memref<0xi32>, %true : i1)
    gpu.launch_func @kernels::@add blocks in (%c0, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%odds : !view, %odds : !view, %unused : memref<f64>, %none : memref<0xi32>, %true : i1)
    // CHECK: [1, 3, 3, 7, 5, 11, 7, 15] [0, 0, 0, 0, -15, -11, -7, -3]
    printf.print_format "{} {}\n", %numbers : memref<8xi32>, %other : memref<8xi32>
    return
  }
}
