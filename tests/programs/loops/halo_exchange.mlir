// A time loop that mixes kernels, strided copies, single stores and single loads.
!grid = memref<6x22xi32>

func.func private @twice(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c19 = arith.constant 19 : index
  %c21 = arith.constant 21 : index
  %c22 = arith.constant 22 : index
  %zero = arith.constant 0 : i32
  %a = memref.alloc() : !grid
  %b = memref.alloc() : !grid
  scf.parallel (%i) = (%c0) to (%c6) step (%c1) {
    scf.parallel (%j) = (%c0) to (%c22) step (%c1) {
      memref.store %zero, %a[%i, %j] : !grid
      memref.store %zero, %b[%i, %j] : !grid
    }
  }
  scf.for %t = %c1 to %c5 step %c1 {
    %pulse = arith.index_cast %t : index to i32
    memref.store %pulse, %a[%c2, %c19] : !grid
    %east = memref.subview %a[0, 20] [6, 1] [1, 1] : !grid to memref<6xi32, strided<[22], offset: 20>>
    %west = memref.subview %a[0, 0] [6, 1] [1, 1] : !grid to memref<6xi32, strided<[22]>>
    memref.copy %east, %west : memref<6xi32, strided<[22], offset: 20>> to memref<6xi32, strided<[22]>>
    scf.parallel (%i, %j) = (%c0, %c1) to (%c6, %c21) step (%c1, %c1) {
      %left = arith.subi %j, %c1 : index
      %0 = memref.load %a[%i, %left] : !grid
      %1 = func.call @twice(%0) : (i32) -> i32
      memref.store %1, %b[%i, %j] : !grid
    }
    memref.copy %b, %a : !grid to !grid
    %probe = memref.load %a[%c2, %c1] : !grid
    // CHECK: 0 4 8 12
    vector.print %probe : i32
  }
  %row = memref.subview %a[2, 0] [1, 5] [1, 1] : !grid to memref<5xi32, strided<[1], offset: 44>>
  %any = memref.cast %row : memref<5xi32, strided<[1], offset: 44>> to memref<*xi32>
  // CHECK: [0, 12, 16, 16, 0]
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}

func.func private @printMemrefI32(memref<*xi32>)
