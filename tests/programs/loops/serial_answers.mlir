// Loops whose answers depend on their order, or on where their counters wrap.
func.func @strides(%first: i32, %end: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %step = arith.constant 268435456 : i32
  %last:2 = scf.while (%i = %first, %count = %zero) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi ult, %i, %end : i32
    scf.condition(%more) %i, %count : i32, i32
  } do {
  ^bb0(%i: i32, %count: i32):
    %next = arith.addi %i, %step : i32
    %more = arith.addi %count, %one : i32
    scf.yield %next, %more : i32, i32
  }
  return %last#1 : i32
}

func.func @main() {
  %one = arith.constant 1.0 : f32
  %large = arith.constant 0x5D800000 : f32
  %small = arith.constant 0x21800000 : f32
  %zero = arith.constant 0.0 : f32
  %negative_zero = arith.constant -0.0 : f32
  %floor = arith.constant -1.0 : f32
  %factors = memref.alloc() : memref<600xf32>
  %zeros = memref.alloc() : memref<600xf32>
  affine.for %i = 0 to 300 {
    affine.store %large, %factors[2 * %i] : memref<600xf32>
    affine.store %small, %factors[2 * %i + 1] : memref<600xf32>
    affine.store %negative_zero, %zeros[2 * %i] : memref<600xf32>
    affine.store %zero, %zeros[2 * %i + 1] : memref<600xf32>
  }
  %product = affine.for %i = 0 to 600 iter_args(%p = %one) -> f32 {
    %x = affine.load %factors[%i] : memref<600xf32>
    %q = arith.mulf %p, %x : f32
    affine.yield %q : f32
  }
  // CHECK: 1
  vector.print %product : f32

  %first, %last = affine.for %i = 0 to 600 iter_args(%a = %floor, %b = %one) -> (f32, f32) {
    %x = affine.load %zeros[%i] : memref<600xf32>
    %is_more = arith.cmpf ogt, %x, %a : f32
    %most = arith.select %is_more, %x, %a : f32
    %is_no_more = arith.cmpf ole, %x, %b : f32
    %least = arith.select %is_no_more, %x, %b : f32
    affine.yield %most, %least : f32, f32
  }
  // CHECK: -0 0
  vector.print %first : f32
  vector.print %last : f32

  %start = arith.constant 5 : i32
  %far = arith.constant 4000000000 : i32
  %count = call @strides(%start, %far) : (i32, i32) -> i32
  // CHECK: 15
  vector.print %count : i32
  return
}
