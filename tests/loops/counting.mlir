// Loops as C has them. A comment after a loop is how its explanation must start.

func.func @less(%a: memref<?xf32>, %n: i32, %x: f32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 { // parallel
    %go = arith.cmpi slt, %i, %n : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%j: i32):
    %at = arith.index_cast %j : i32 to index
    memref.store %x, %a[%at] : memref<?xf32>
    %next = arith.addi %j, %one : i32
    scf.yield %next : i32
  }
  return
}

func.func @at_most(%a: memref<?xf32>, %n: i32, %x: f32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 { // parallel
    %go = arith.cmpi sle, %i, %n : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%j: i32):
    %at = arith.index_cast %j : i32 to index
    memref.store %x, %a[%at] : memref<?xf32>
    %next = arith.addi %j, %one : i32
    scf.yield %next : i32
  }
  return
}

func.func @unsigned(%a: memref<?xf32>, %n: i32, %x: f32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 { // parallel
    %go = arith.cmpi ult, %i, %n : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%j: i32):
    %at = arith.index_castui %j : i32 to index
    memref.store %x, %a[%at] : memref<?xf32>
    %next = arith.addi %j, %one : i32
    scf.yield %next : i32
  }
  return
}

func.func @unequal(%a: memref<?xf32>, %n: index, %x: f32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = scf.while (%i = %zero) : (index) -> index { // parallel
    %go = arith.cmpi ne, %i, %n : index
    scf.condition(%go) %i : index
  } do {
  ^bb0(%j: index):
    memref.store %x, %a[%j] : memref<?xf32>
    %next = arith.addi %j, %one : index
    scf.yield %next : index
  }
  return
}

func.func @down(%a: memref<?xf32>, %n: i32, %x: f32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %last = arith.subi %n, %one : i32
  %end = scf.while (%i = %last) : (i32) -> i32 { // parallel
    %go = arith.cmpi sge, %i, %zero : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%j: i32):
    %at = arith.index_cast %j : i32 to index
    memref.store %x, %a[%at] : memref<?xf32>
    %next = arith.subi %j, %one : i32
    scf.yield %next : i32
  }
  return
}

func.func @may_never_end(%a: memref<?xf32>, %n: i8, %x: f32) {
  %zero = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %end = scf.while (%i = %zero) : (i8) -> i8 { // serial: how often it runs is not known
    %go = arith.cmpi sle, %i, %n : i8
    scf.condition(%go) %i : i8
  } do {
  ^bb0(%j: i8):
    %at = arith.index_cast %j : i8 to index
    memref.store %x, %a[%at] : memref<?xf32>
    %next = arith.addi %j, %one : i8
    scf.yield %next : i8
  }
  return
}
