// Integers of odd widths in vectors, casts and loops.
func.func @main() {
  %v = arith.constant dense<[7, -8, 5, -1]> : vector<4xi4>
  %sum = vector.reduction <add>, %v : vector<4xi4> into i4
  %product = vector.reduction <mul>, %v : vector<4xi4> into i4
  %most = vector.reduction <maxui>, %v : vector<4xi4> into i4
  vector.print %sum : i4
  vector.print %product : i4
  vector.print %most : i4
  // CHECK: 3 -8 -1
  %bytes = vector.bitcast %v : vector<4xi4> to vector<2xi8>
  vector.print %bytes : vector<2xi8>
  // CHECK: ( -121, -11 )
  %pairs = vector.bitcast %bytes : vector<2xi8> to vector<8xi2>
  vector.print %pairs : vector<8xi2>
  // CHECK: ( -1, 1, 0, -2, 1, 1, -1, -1 )
  %unsigned = builtin.unrealized_conversion_cast %most : i4 to ui4
  vector.print %unsigned : ui4
  // CHECK: 15

  %five = arith.constant 5 : i4
  %three = arith.constant 3 : i4
  %twelve = arith.constant 12 : i4
  %start = arith.constant 0x7FFFF0 : i24
  %total = scf.for unsigned %i = %five to %twelve step %three iter_args(%so_far = %start) -> i24 : i4 {
    %wide = arith.extui %i : i4 to i24
    %more = arith.addi %so_far, %wide : i24
    vector.print %i : i4
    scf.yield %more : i24
  }
  vector.print %total : i24
  // CHECK: 5 -8 -5 -8388600
  return
}
