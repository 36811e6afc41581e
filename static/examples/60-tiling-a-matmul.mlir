// Tiling a matrix product
// Ten passes take three plain loops from a naive kernel to tiles in registers and workgroup memory.
//
// `keep-loops` gives the naive kernel, with a thread for each element. `tile` gives a thread 16
// elements, and `interchange` moves `%k` outside them. Once they are unrolled and their sums are
// carried as values, `cse` finds that 8 loads serve 16 products. Then `%k` is tiled too, and with
// `share-tiles` a block of 16×16 threads fetches each tile once. In Compare, "Time each step" runs
// every stage. Its first row is Kernelpad's own schedule, which is the one to beat.
// At this size a large GPU is mostly idle, and tiles gain little: write 2048 for each 256.
//
// group: Compiler lab
// picture: %c
// passes: keep-loops,tile{sizes=4,4},interchange{order=k,i,j}
// passes: unroll{loop=i,j},promote-accumulators,cse
// passes: tile{sizes=16 loop=k},gpu-map{threads=16,16},share-tiles,unroll

!matrix = memref<256x256xf32>

func.func @main(
    %c: !matrix {kernelpad.default = "zeros"},
    %a: !matrix {kernelpad.default = "blob"},
    %b: !matrix {kernelpad.default = "ramp"}) {
  affine.for %i = 0 to 256 {
    affine.for %j = 0 to 256 {
      affine.for %k = 0 to 256 {
        %left = affine.load %a[%i, %k] : !matrix
        %right = affine.load %b[%k, %j] : !matrix
        %sum = affine.load %c[%i, %j] : !matrix
        %product = arith.mulf %left, %right : f32
        %next = arith.addf %sum, %product : f32
        affine.store %next, %c[%i, %j] : !matrix
      }
    }
  }
  return
}
