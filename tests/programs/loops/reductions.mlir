// Two reductions at once over a strided nest, a reduction inside a parallel loop, and an empty one.
func.func @reduce(%rows: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c900 = arith.constant 900 : index
  %start = arith.constant 5 : i32
  %both:2 = scf.parallel (%i, %j) = (%c0, %c1) to (%rows, %c900) step (%c1, %c3) init (%start, %start) -> (i32, i32) {
    %0 = arith.xori %i, %j : index
    %1 = arith.index_cast %0 : index to i32
    scf.reduce(%1, %1 : i32, i32) {
    ^bb0(%a: i32, %b: i32):
      %2 = arith.addi %a, %b : i32
      scf.reduce.return %2 : i32
    }, {
    ^bb0(%a: i32, %b: i32):
      %2 = arith.maxsi %a, %b : i32
      scf.reduce.return %2 : i32
    }
  }
  vector.print %both#0 : i32
  vector.print %both#1 : i32
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c256 = arith.constant 256 : index
  // CHECK: 35219973 1023
  call @reduce(%c256) : (index) -> ()
  // CHECK: 5 5
  call @reduce(%c0) : (index) -> ()

  %triangles = memref.alloc() : memref<5xi32>
  scf.parallel (%n) = (%c0) to (%c5) step (%c1) {
    %zero = arith.constant 0 : i32
    %sum = scf.parallel (%k) = (%c0) to (%n) step (%c1) init (%zero) -> i32 {
      %0 = arith.index_cast %k : index to i32
      scf.reduce(%0 : i32) {
      ^bb0(%a: i32, %b: i32):
        %1 = arith.addi %a, %b : i32
        scf.reduce.return %1 : i32
      }
    }
    memref.store %sum, %triangles[%n] : memref<5xi32>
  }
  %any = memref.cast %triangles : memref<5xi32> to memref<*xi32>
  // CHECK: [0, 0, 1, 3, 6]
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}

func.func private @printMemrefI32(memref<*xi32>)
