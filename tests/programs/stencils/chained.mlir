// Applies that feed applies, several results, indices, a field of lower rank, combine and outs.
!plane = !stencil.field<[0,2]x[0,4]xi32>
!values = !stencil.temp<?x?xi32>
memref.global @weights : memref<4xi32> = dense<[1, 10, 100, 1000]>

func.func @main() {
  %first = memref.alloc() : memref<2x4xi32>
  %second = memref.alloc() : memref<2x4xi32>
  %weights = memref.get_global @weights : memref<4xi32>
  %a = stencil.external_load %first : memref<2x4xi32> -> !plane
  %b = stencil.external_load %second : memref<2x4xi32> -> !plane
  %line = stencil.external_load %weights : memref<4xi32> -> !stencil.field<[0,4]xi32>
  %w = stencil.load %line : !stencil.field<[0,4]xi32> -> !stencil.temp<?xi32>

  %rows, %columns = stencil.apply() -> (!values, !values) {
    %0 = stencil.index 0 <[1, 0]>
    %1 = stencil.index 1 <[0, 0]>
    %2 = arith.index_cast %0 : index to i32
    %3 = arith.index_cast %1 : index to i32
    %4 = stencil.store_result %3 : !stencil.result<i32>
    stencil.return %2, %4 : i32, !stencil.result<i32>
  }
  %weighted = stencil.apply(%r = %rows : !values, %c = %columns : !values, %by = %w : !stencil.temp<?xi32>) -> (!values) {
    %0 = stencil.access %r[1, 0] : !values
    %1 = stencil.access %c[0, -1] : !values
    %2 = stencil.access %by[_, 0] : !stencil.temp<?xi32>
    %3 = arith.addi %0, %1 : i32
    %4 = arith.muli %3, %2 : i32
    stencil.return %4 : i32
  }
  %joined = stencil.combine 1 at 3 lower = (%weighted : !values) upper = (%rows : !values) : !values
  stencil.store %joined to %a(<[0, 0], [2, 4]>) : !values to !plane

  stencil.apply(%from = %a : !plane) outs (%b : !plane) {
    %c0 = arith.constant 0 : index
    %0 = stencil.index 1 <[0, 1]>
    %1 = stencil.dyn_access %from[%c0, %0] in <[-1, 0]> : <[0, 1]> : !plane
    stencil.return %1 : i32
  } to <[1, 0], [2, 3]>
  // CHECK: [[1, 20, 300, 1], [2, 30, 400, 2]] [[0, 0, 0, 0], [20, 300, 1, 0]]
  printf.print_format "{} {}\n", %first : memref<2x4xi32>, %second : memref<2x4xi32>
  return
}
