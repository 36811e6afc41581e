// A sum of complex numbers is a sum of each part. A product mixes them, and runs in order.
func.func @show(%z: complex<f32>) {
  %re = complex.re %z : complex<f32>
  %im = complex.im %z : complex<f32>
  vector.print %re : f32 punctuation <comma>
  vector.print %im : f32
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %count = arith.constant 1000 : index
  %unit = arith.constant 1.0 : f32
  %one = complex.constant [1.0 : f32, 0.0 : f32] : complex<f32>
  %terms = memref.alloc() : memref<1000xcomplex<f32>>
  %sum, %last = scf.parallel (%i) = (%c0) to (%count) step (%c1) init (%one, %c0)
      -> (complex<f32>, index) {
    %whole = arith.index_cast %i : index to i32
    %x = arith.sitofp %whole : i32 to f32
    %z = complex.create %unit, %x : complex<f32>
    memref.store %z, %terms[%i] : memref<1000xcomplex<f32>>
    scf.reduce(%z, %i : complex<f32>, index) {
    ^bb0(%a: complex<f32>, %b: complex<f32>):
      %both = complex.add %a, %b : complex<f32>
      scf.reduce.return %both : complex<f32>
    }, {
    ^bb0(%a: index, %b: index):
      %larger = arith.maxsi %a, %b : index
      scf.reduce.return %larger : index
    }
  }
  func.call @show(%sum) : (complex<f32>) -> ()
  vector.print %last : index
  // CHECK: 1001, 499500 999

  %product = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init (%one) -> complex<f32> {
    %z = memref.load %terms[%i] : memref<1000xcomplex<f32>>
    scf.reduce(%z : complex<f32>) {
    ^bb0(%a: complex<f32>, %b: complex<f32>):
      %both = complex.mul %a, %b : complex<f32>
      scf.reduce.return %both : complex<f32>
    }
  }
  func.call @show(%product) : (complex<f32>) -> ()
  // CHECK: -10, 0
  return
}
