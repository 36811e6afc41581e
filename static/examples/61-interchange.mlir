// Interchange for coalescing
// Swapping two loops makes neighbouring threads touch neighbouring addresses.
//
// The innermost parallel loop goes to x. As written that is `%row`, so the threads of a block are a
// whole row apart in memory. Time each step in Compare to see what that costs. Then make the first
// load read `%blurred[%row + 1, %column - 1]`, and the interchange is refused with the dependence.
//
// group: Compiler lab
// picture: %blurred
// passes: keep-loops,interchange{order=row,column},gpu-map{threads=4,32}

!image = memref<512x512xf32>

func.func @main(
    %blurred: !image {kernelpad.default = "zeros"},
    %image: !image {kernelpad.default = "blob"}) {
  %third = arith.constant 0.333333343 : f32
  affine.for %column = 1 to 511 {
    affine.for %row = 1 to 511 {
      %above = affine.load %image[%row - 1, %column] : !image
      %here = affine.load %image[%row, %column] : !image
      %below = affine.load %image[%row + 1, %column] : !image
      %two = arith.addf %above, %here : f32
      %three = arith.addf %two, %below : f32
      %mean = arith.mulf %three, %third : f32
      affine.store %mean, %blurred[%row, %column] : !image
    }
  }
  return
}
