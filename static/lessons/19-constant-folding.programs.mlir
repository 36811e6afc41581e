// The sample
// ops: arith.addi 1, arith.subi 0, arith.muli 0, arith.divsi 0
func.func @main(%a: memref<8xi32>, %out: memref<8xi32>) {
  %two = arith.constant 2 : i32
  %six = arith.constant 6 : i32
  %eight = arith.addi %six, %two : i32
  %product = arith.muli %six, %eight : i32
  %half = arith.divsi %product, %two : i32
  %offset = arith.subi %half, %six : i32
  affine.for %i = 0 to 8 {
    %x = memref.load %a[%i] : memref<8xi32>
    %y = arith.addi %x, %offset : i32
    memref.store %y, %out[%i] : memref<8xi32>
  }
  return
}
// -----
// Negative numbers and zero
// ops: arith.subi 0, arith.muli 0, arith.divsi 0
func.func @main() -> (i32, i32, i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  %seven = arith.constant 7 : i32
  %minus_two = arith.subi %zero, %two : i32
  %minus_seven = arith.subi %zero, %seven : i32
  %p = arith.divsi %minus_seven, %two : i32
  %q = arith.divsi %seven, %minus_two : i32
  %r = arith.divsi %minus_seven, %minus_two : i32
  %s = arith.divsi %two, %seven : i32
  %t = arith.muli %s, %seven : i32
  return %p, %q, %r, %s, %t : i32, i32, i32, i32, i32
}
// -----
// Narrow and wide types
// ops: arith.addi 0, arith.muli 0, arith.divsi 0
func.func @main() -> (i8, i8, i64, index) {
  %three = arith.constant 3 : i8
  %hundred = arith.constant 100 : i8
  %sum = arith.addi %hundred, %hundred : i8
  %third = arith.divsi %sum, %three : i8
  %square = arith.muli %hundred, %hundred : i8
  %large = arith.constant 9007199254740993001 : i64
  %seven = arith.constant 7 : i64
  %part = arith.divsi %large, %seven : i64
  %c5 = arith.constant 5 : index
  %area = arith.muli %c5, %c5 : index
  return %third, %square, %part, %area : i8, i8, i64, index
}
// -----
// A division by zero that never runs
// ops: arith.subi 0, arith.muli 1, arith.divsi 1
func.func @main(%a: memref<8xi32>, %out: memref<8xi32>) {
  %limit = arith.constant 100 : i32
  affine.for %i = 0 to 8 {
    %x = memref.load %a[%i] : memref<8xi32>
    %is_large = arith.cmpi sgt, %x, %limit : i32
    %y = scf.if %is_large -> i32 {
      %zero = arith.subi %limit, %limit : i32
      %never = arith.divsi %limit, %zero : i32
      scf.yield %never : i32
    } else {
      %scaled = arith.muli %x, %limit : i32
      scf.yield %scaled : i32
    }
    memref.store %y, %out[%i] : memref<8xi32>
  }
  return
}
