// The sample
// ops: scf.for 4
func.func @main(%a: memref<8x8xf32>, %out: memref<8x8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    scf.for %j = %c0 to %c8 step %c1 {
      %x = memref.load %a[%j, %i] : memref<8x8xf32>
      memref.store %x, %out[%i, %j] : memref<8x8xf32>
    }
  } {tile = 4}
  return
}
// -----
// Tiles that do not fit
// ops: scf.for 5
func.func @main(%a: memref<7x3xf32>, %b: memref<3x5xf32>, %out: memref<7x5xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  scf.for %i = %c0 to %c7 step %c1 {
    scf.for %j = %c0 to %c5 step %c1 {
      scf.for %k = %c0 to %c3 step %c1 {
        %x = memref.load %a[%i, %k] : memref<7x3xf32>
        %y = memref.load %b[%k, %j] : memref<3x5xf32>
        %old = memref.load %out[%i, %j] : memref<7x5xf32>
        %product = arith.mulf %x, %y : f32
        %new = arith.addf %old, %product : f32
        memref.store %new, %out[%i, %j] : memref<7x5xf32>
      }
    }
  } {tile = 3}
  return
}
// -----
// Numbering the rounds as they run
// ops: scf.for 4
func.func @main(%out: memref<4x6xi32>, %next: memref<i32> {kernelpad.default = "zeros"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %c4 step %c1 {
    scf.for %j = %c0 to %c6 step %c1 {
      %last = memref.load %next[] : memref<i32>
      %round = arith.addi %last, %one : i32
      memref.store %round, %next[] : memref<i32>
      memref.store %round, %out[%i, %j] : memref<4x6xi32>
    }
  } {tile = 2}
  return
}
// means:
memref.global "private" constant @order : memref<4x6xi32> = dense<[
  [ 1,  2,  5,  6,  9, 10],
  [ 3,  4,  7,  8, 11, 12],
  [13, 14, 17, 18, 21, 22],
  [15, 16, 19, 20, 23, 24]]>

func.func @main(%out: memref<4x6xi32>, %next: memref<i32> {kernelpad.default = "zeros"}) {
  %order = memref.get_global @order : memref<4x6xi32>
  memref.copy %order, %out : memref<4x6xi32> to memref<4x6xi32>
  %rounds = arith.constant 24 : i32
  memref.store %rounds, %next[] : memref<i32>
  return
}
// -----
// Numbering them, with other starts and steps
// ops: scf.for 4
func.func @main(%out: memref<5x9xi32>, %next: memref<i32> {kernelpad.default = "zeros"}) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c9 = arith.constant 9 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c1 to %c5 step %c1 {
    scf.for %j = %c2 to %c9 step %c2 {
      %last = memref.load %next[] : memref<i32>
      %round = arith.addi %last, %one : i32
      memref.store %round, %next[] : memref<i32>
      memref.store %round, %out[%i, %j] : memref<5x9xi32>
    }
  } {tile = 3}
  return
}
// means:
memref.global "private" constant @order : memref<5x9xi32> = dense<[
  [0, 0,  0, 0,  0, 0,  0, 0,  0],
  [0, 0,  1, 0,  2, 0,  3, 0, 10],
  [0, 0,  4, 0,  5, 0,  6, 0, 11],
  [0, 0,  7, 0,  8, 0,  9, 0, 12],
  [0, 0, 13, 0, 14, 0, 15, 0, 16]]>

func.func @main(%out: memref<5x9xi32>, %next: memref<i32> {kernelpad.default = "zeros"}) {
  %order = memref.get_global @order : memref<5x9xi32>
  memref.copy %order, %out : memref<5x9xi32> to memref<5x9xi32>
  %rounds = arith.constant 16 : i32
  memref.store %rounds, %next[] : memref<i32>
  return
}
// -----
// Two nests, of which one is marked
// ops: scf.for 6
func.func @main(%a: memref<9x6xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c1 to %c9 step %c1 {
    scf.for %j = %c0 to %c5 step %c1 {
      %above = arith.subi %i, %c1 : index
      %right = arith.addi %j, %c1 : index
      %x = memref.load %a[%above, %right] : memref<9x6xf32>
      memref.store %x, %a[%i, %j] : memref<9x6xf32>
    }
  }
  scf.for %i = %c0 to %c9 step %c2 {
    scf.for %j = %c1 to %c5 step %c1 {
      %x = memref.load %a[%i, %j] : memref<9x6xf32>
      %y = arith.addf %x, %x : f32
      memref.store %y, %a[%i, %j] : memref<9x6xf32>
    }
  } {tile = 3}
  return
}
