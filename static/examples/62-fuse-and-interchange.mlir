// Fuse, then interchange
// Two passes turn 510 small launches into one.
//
// Each row needs the one before, so as written the host launches a kernel for every row of both
// nests. `fuse` proves that the second nest can follow the first point by point. `interchange`
// then brings the parallel loop outside, and each thread walks down a column. Read `%row + 1` of
// `%trail` in the second nest, and the fusion is refused.
//
// group: Compiler lab
// picture: %out
// passes: keep-loops,fuse,interchange{order=column,row}

!image = memref<257x256xf32>

func.func @main(
    %out: !image {kernelpad.default = "zeros"},
    %trail: !image {kernelpad.default = "zeros"},
    %image: !image {kernelpad.default = "blob"}) {
  %decay = arith.constant 0.9 : f32
  affine.for %row = 1 to 256 {
    affine.for %column = 0 to 256 {
      %before = affine.load %trail[%row - 1, %column] : !image
      %here = affine.load %image[%row, %column] : !image
      %next = math.fma %before, %decay, %here : f32
      affine.store %next, %trail[%row, %column] : !image
    }
  }
  affine.for %row = 1 to 256 {
    affine.for %column = 0 to 256 {
      %before = affine.load %out[%row - 1, %column] : !image
      %here = affine.load %trail[%row, %column] : !image
      %next = math.fma %before, %decay, %here : f32
      affine.store %next, %out[%row, %column] : !image
    }
  }
  return
}
