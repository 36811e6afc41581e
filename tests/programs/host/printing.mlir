// Every way to print. The test also compares the whole output with mlir-runner's.
memref.global @cube : memref<2x2x2xf32> = dense<[[[1.0, 2.5], [3.0e10, 0x7FC00000]], [[0xFF800000, -0.0], [1.23456789e-5, 100000.0]]]>
memref.global @scalar : memref<f32> = dense<1.5>
memref.global @indices : memref<2xindex> = dense<[-1, 7]>
memref.global @wide : memref<1x2xf64> = dense<0.1>

func.func @main() {
  %cube = memref.get_global @cube : memref<2x2x2xf32>
  %0 = memref.cast %cube : memref<2x2x2xf32> to memref<*xf32>
  // CHECK: rank = 3 offset = 0 sizes = [2, 2, 2] strides = [4, 2, 1] data =
  // CHECK: [[[1, 2.5], [3e+10, nan]], [[-inf, -0], [1.23457e-05, 100000]]]
  call @printMemrefF32(%0) : (memref<*xf32>) -> ()
  %scalar = memref.get_global @scalar : memref<f32>
  %1 = memref.cast %scalar : memref<f32> to memref<*xf32>
  // CHECK: [1.5]
  call @printMemrefF32(%1) : (memref<*xf32>) -> ()
  %indices = memref.get_global @indices : memref<2xindex>
  %2 = memref.cast %indices : memref<2xindex> to memref<*xindex>
  // CHECK: [18446744073709551615, 7]
  call @printMemrefInd(%2) : (memref<*xindex>) -> ()
  %wide = memref.get_global @wide : memref<1x2xf64>
  %3 = memref.cast %wide : memref<1x2xf64> to memref<*xf64>
  // CHECK: [[0.1, 0.1]]
  call @printMemrefF64(%3) : (memref<*xf64>) -> ()

  %true = arith.constant true
  %byte = arith.constant -3 : i8
  %third = arith.constant 0.333333333 : f32
  %long = arith.constant -5000000000 : i64
  // CHECK: 1 -3 größer( 0.333333, 0.333333 )
  vector.print %true : i1
  vector.print %byte : i8
  vector.print str "gr\C3\B6ßer"
  vector.print punctuation <open>
  vector.print %third : f32 punctuation <comma>
  vector.print %third : f32 punctuation <close>
  vector.print punctuation <newline>
  // CHECK: -5000000000
  vector.print %long : i64
  return
}

func.func private @printMemrefF32(memref<*xf32>)
func.func private @printMemrefF64(memref<*xf64>)
func.func private @printMemrefInd(memref<*xindex>)
