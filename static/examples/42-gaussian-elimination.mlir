// Gaussian elimination
// Solves 32 equations by clearing everything below the diagonal, a column at a time.
//
// Each pivot needs the one before it, so the outer loop stays on the host. The rows below a pivot
// are independent, and the compiler finds that out from the `affine` bounds. Rows are never swapped:
// a heavy diagonal keeps the pivots away from zero.
//
// group: Algebra and learning

// Each row is an equation, with its right-hand side in the last column.
!system = memref<32x33xf32>
!column = memref<32xf32>
#same = affine_map<(k) -> (k)>
#next = affine_map<(k) -> (k + 1)>
#rows_above = affine_map<(n) -> (31 - n)>

func.func @main(
    %upper: !system {kernelpad.default = "zeros"},
    %solution: !column {kernelpad.default = "zeros"},
    %equations: !system {kernelpad.default = "noise"},
    %diagonal: f32 {kernelpad.default = 3.0, kernelpad.range = [2.0, 10.0]}) {
  memref.copy %equations, %upper : !system to !system
  affine.for %i = 0 to 32 {
    %0 = affine.load %upper[%i, %i] : !system
    %heavier = arith.addf %0, %diagonal : f32
    affine.store %heavier, %upper[%i, %i] : !system
  }

  affine.for %k = 0 to 31 {
    affine.for %i = #next(%k) to 32 {
      %pivot = affine.load %upper[%k, %k] : !system
      %unwanted = affine.load %upper[%i, %k] : !system
      %factor = arith.divf %unwanted, %pivot : f32
      affine.for %j = #same(%k) to 33 {
        %0 = affine.load %upper[%k, %j] : !system
        %1 = affine.load %upper[%i, %j] : !system
        %2 = arith.mulf %factor, %0 : f32
        %3 = arith.subf %1, %2 : f32
        affine.store %3, %upper[%i, %j] : !system
      }
    }
  }

  // The last equation now has one unknown. Each answer goes into the equations above it.
  affine.for %i = 0 to 32 {
    %right_side = affine.load %upper[%i, 32] : !system
    affine.store %right_side, %solution[%i] : !column
  }
  affine.for %n = 0 to 32 {
    %rest = affine.load %solution[31 - %n] : !column
    %pivot = affine.load %upper[31 - %n, 31 - %n] : !system
    %known = arith.divf %rest, %pivot : f32
    affine.store %known, %solution[31 - %n] : !column
    affine.for %i = 0 to #rows_above(%n) {
      %0 = affine.load %upper[%i, 31 - %n] : !system
      %1 = affine.load %solution[%i] : !column
      %2 = arith.mulf %known, %0 : f32
      %3 = arith.subf %1, %2 : f32
      affine.store %3, %solution[%i] : !column
    }
  }
  return
}
