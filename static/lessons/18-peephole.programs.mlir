// The sample
// ops: arith.muli 0, arith.shli 1
func.func @main(%a: memref<8xi32>, %out: memref<8xi32>) {
  %eight = arith.constant 8 : i32
  affine.for %i = 0 to 8 {
    %x = memref.load %a[%i] : memref<8xi32>
    %y = arith.muli %x, %eight : i32
    memref.store %y, %out[%i] : memref<8xi32>
  }
  return
}
// -----
// Constants on both sides
// ops: arith.muli 0, arith.shli 2
func.func @main(%a: memref<6xi32>, %out: memref<6xi32>) {
  %two = arith.constant 2 : i32
  %many = arith.constant 1024 : i32
  affine.for %i = 0 to 6 {
    %x = memref.load %a[%i] : memref<6xi32>
    %y = arith.muli %many, %x : i32
    %z = arith.muli %x, %two : i32
    %difference = arith.subi %z, %y : i32
    memref.store %difference, %out[%i] : memref<6xi32>
  }
  return
}
// -----
// Other factors
// ops: arith.muli 4, arith.shli 0
func.func @main(%a: memref<8xi32>, %out: memref<8xi32>) {
  %zero = arith.constant 0 : i32
  %six = arith.constant 6 : i32
  %minus = arith.constant -4 : i32
  affine.for %i = 0 to 8 {
    %x = memref.load %a[%i] : memref<8xi32>
    %square = arith.muli %x, %x : i32
    %p = arith.muli %square, %six : i32
    %q = arith.muli %x, %minus : i32
    %r = arith.muli %x, %zero : i32
    %pq = arith.addi %p, %q : i32
    %sum = arith.addi %pq, %r : i32
    memref.store %sum, %out[%i] : memref<8xi32>
  }
  return
}
// -----
// Other types, and a shared constant
// ops: arith.muli 0, arith.shli 2
func.func @main(%a: memref<16xi64>, %out: memref<4xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %huge = arith.constant 1099511627776 : i64
  scf.for %i = %c0 to %c4 step %c1 {
    %at = arith.muli %i, %c4 : index
    %x = memref.load %a[%at] : memref<16xi64>
    %y = arith.muli %x, %huge : i64
    memref.store %y, %out[%i] : memref<4xi64>
  }
  return
}
