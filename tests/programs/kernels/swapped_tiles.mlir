// A prefix sum that swaps two workgroup arrays in a loop, and an array chosen by each thread.
!tile = memref<8xi32, 3>

func.func @main() {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %evens = memref.alloc() : memref<2x8xi32>
  %odds = memref.alloc() : memref<2x8xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%x, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1)
             workgroup(%front: !tile, %back: !tile) {
    %own = arith.index_cast %x : index to i32
    memref.store %own, %front[%x] : !tile
    gpu.barrier
    %end:3 = scf.while (%reach = %c1, %from = %front, %to = %back) : (index, !tile, !tile) -> (index, !tile, !tile) {
      %more = arith.cmpi ult, %reach, %sx : index
      scf.condition(%more) %reach, %from, %to : index, !tile, !tile
    } do {
    ^bb0(%reach: index, %from: !tile, %to: !tile):
      %here = memref.load %from[%x] : !tile
      %has_left = arith.cmpi uge, %x, %reach : index
      %sum = scf.if %has_left -> i32 {
        %left = arith.subi %x, %reach : index
        %0 = memref.load %from[%left] : !tile
        %1 = arith.addi %0, %here : i32
        scf.yield %1 : i32
      } else {
        scf.yield %here : i32
      }
      memref.store %sum, %to[%x] : !tile
      gpu.barrier
      %twice = arith.addi %reach, %reach : index
      scf.yield %twice, %to, %from : index, !tile, !tile
    }
    %total = memref.load %end#1[%x] : !tile
    %is_odd = arith.trunci %own : i32 to i1
    %out = arith.select %is_odd, %odds, %evens : memref<2x8xi32>
    %row = memref.subview %out[1, 0] [1, 8] [1, 1] : memref<2x8xi32> to memref<8xi32, strided<[1], offset: 8>>
    memref.store %total, %row[%x] : memref<8xi32, strided<[1], offset: 8>>
    gpu.terminator
  }
  // CHECK: [0, 0, 3, 0, 10, 0, 21, 0]] [[0, 0, 0, 0, 0, 0, 0, 0], [0, 1, 0, 6, 0, 15, 0, 28]]
  printf.print_format "{} {}\n", %evens : memref<2x8xi32>, %odds : memref<2x8xi32>
  return
}
