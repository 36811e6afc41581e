// The sample
// ops: scf.parallel 0, scf.for 0, gpu.launch 1
// limits: blocks = 3, writes_per_thread = 1
func.func @main(%a: memref<150xf32>, %out: memref<150xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c150 = arith.constant 150 : index
  scf.parallel (%i) = (%c0) to (%c150) step (%c1) {
    %x = memref.load %a[%i] : memref<150xf32>
    %y = arith.mulf %x, %x : f32
    memref.store %y, %out[%i] : memref<150xf32>
  }
  return
}
// -----
// Another start and step
// ops: scf.parallel 0, scf.for 0, gpu.launch 1
// limits: blocks = 2, writes_per_thread = 1
func.func @main(%a: memref<400xf32>) {
  %c3 = arith.constant 3 : index
  %c200 = arith.constant 200 : index
  %c393 = arith.constant 393 : index
  scf.parallel (%i) = (%c200) to (%c393) step (%c3) {
    %x = memref.load %a[%i] : memref<400xf32>
    %y = arith.addf %x, %x : f32
    memref.store %y, %a[%i] : memref<400xf32>
  }
  return
}
// -----
// A bound that is an argument
// ops: scf.parallel 0, scf.for 0, gpu.launch 1
// limits: blocks = 2, writes_per_thread = 1
func.func @main(%out: memref<140xi32>, %n: index {kernelpad.default = 128}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %left = arith.subi %n, %i : index
    %x = arith.index_cast %left : index to i32
    memref.store %x, %out[%i] : memref<140xi32>
  }
  return
}
// -----
// Two loops in a time loop
// ops: scf.parallel 0, scf.for 1, gpu.launch 2
// limits: blocks = 1, writes_per_thread = 1
func.func @main(%rod: memref<20xf32>, %out: memref<20xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c20 = arith.constant 20 : index
  scf.for %time = %c0 to %c2 step %c1 {
    scf.parallel (%i) = (%c1) to (%c20) step (%c1) {
      %before = arith.subi %i, %c1 : index
      %x = memref.load %rod[%before] : memref<20xf32>
      memref.store %x, %out[%i] : memref<20xf32>
    }
    scf.parallel (%i) = (%c2) to (%c20) step (%c1) {
      %x = memref.load %out[%i] : memref<20xf32>
      memref.store %x, %rod[%i] : memref<20xf32>
    }
  }
  return
}
