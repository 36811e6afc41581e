// Complex numbers through loops, branches, calls, globals and views, on the host.
func.func private @printMemrefC32(memref<*xcomplex<f32>>)
func.func private @printMemrefC64(memref<*xcomplex<f64>>)

memref.global "private" @table : memref<2x3xcomplex<f32>> =
    dense<[[(1.0, 2.0), (3.0, -4.0), (0.5, 0.0)], [(0.0, 1.0), (-1.0, -1.0), (7.0, 8.0)]]>
memref.global "private" @same : memref<2xcomplex<f64>> = dense<(1.5, -2.0)>

func.func @show(%z: complex<f32>) {
  %re = complex.re %z : complex<f32>
  %im = complex.im %z : complex<f32>
  vector.print %re : f32 punctuation <comma>
  vector.print %im : f32
  return
}

func.func @raise(%z: complex<f32>, %n: i32) -> (complex<f32>, i32) {
  %one = arith.constant 1 : i32
  %is_last = arith.cmpi eq, %n, %one : i32
  cf.cond_br %is_last, ^done(%z : complex<f32>), ^again
^again:
  %fewer = arith.subi %n, %one : i32
  %rest, %unused = func.call @raise(%z, %fewer) : (complex<f32>, i32) -> (complex<f32>, i32)
  %all = complex.mul %rest, %z : complex<f32>
  cf.br ^done(%all : complex<f32>)
^done(%result: complex<f32>):
  return %result, %n : complex<f32>, i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %five = arith.constant 5 : i32
  %z = complex.constant [1.0 : f32, 1.0 : f32] : complex<f32>
  %fifth, %n = func.call @raise(%z, %five) : (complex<f32>, i32) -> (complex<f32>, i32)
  func.call @show(%fifth) : (complex<f32>) -> ()
  // CHECK: -4, -4

  %far, %steps = scf.while (%w = %z, %count = %c0) : (complex<f32>, index) -> (complex<f32>, index) {
    %size = complex.abs %w : complex<f32>
    %limit = arith.constant 50.0 : f32
    %is_near = arith.cmpf olt, %size, %limit : f32
    scf.condition(%is_near) %w, %count : complex<f32>, index
  } do {
  ^bb0(%w: complex<f32>, %count: index):
    %square = complex.mul %w, %w : complex<f32>
    %next = complex.add %square, %z : complex<f32>
    %more = arith.addi %count, %c1 : index
    scf.yield %next, %more : complex<f32>, index
  }
  func.call @show(%far) : (complex<f32>) -> ()
  vector.print %steps : index
  // CHECK: 1, -97 3

  %differs = complex.neq %far, %z : complex<f32>
  %picked = arith.select %differs, %z, %far : complex<f32>

  %table = memref.get_global @table : memref<2x3xcomplex<f32>>
  memref.store %picked, %table[%c0, %c2] : memref<2x3xcomplex<f32>>
  %turned = memref.transpose %table (i, j) -> (j, i)
      : memref<2x3xcomplex<f32>> to memref<3x2xcomplex<f32>, strided<[1, 3]>>
  %any = memref.cast %turned : memref<3x2xcomplex<f32>, strided<[1, 3]>> to memref<*xcomplex<f32>>
  func.call @printMemrefC32(%any) : (memref<*xcomplex<f32>>) -> ()
  // CHECK: rank = 2 offset = 0 sizes = [3, 2] strides = [1, 3]
  // CHECK: [[(1,2), (0,1)], [(3,-4), (-1,-1)], [(1,1), (7,8)]]
  %rank = memref.rank %any : memref<*xcomplex<f32>>
  vector.print %rank : index
  // CHECK: 2

  %odd = memref.reinterpret_cast %table to offset: [%c1], sizes: [%c3], strides: [2]
      : memref<2x3xcomplex<f32>> to memref<?xcomplex<f32>, strided<[2], offset: ?>>
  %any_odd = memref.cast %odd
      : memref<?xcomplex<f32>, strided<[2], offset: ?>> to memref<*xcomplex<f32>>
  func.call @printMemrefC32(%any_odd) : (memref<*xcomplex<f32>>) -> ()
  // CHECK: offset = 1 sizes = [3] strides = [2] data = [(3,-4), (0,1), (7,8)]

  %cell = memref.alloca() : memref<complex<f32>>
  %box = memref.expand_shape %cell [] output_shape [1, 1]
      : memref<complex<f32>> into memref<1x1xcomplex<f32>>
  memref.store %fifth, %box[%c0, %c0] : memref<1x1xcomplex<f32>>
  %kept = memref.load %cell[] : memref<complex<f32>>
  func.call @show(%kept) : (complex<f32>) -> ()
  // CHECK: -4, -4

  %same = memref.get_global @same : memref<2xcomplex<f64>>
  %any_same = memref.cast %same : memref<2xcomplex<f64>> to memref<*xcomplex<f64>>
  func.call @printMemrefC64(%any_same) : (memref<*xcomplex<f64>>) -> ()
  // CHECK: [(1.5,-2), (1.5,-2)]
  return
}
