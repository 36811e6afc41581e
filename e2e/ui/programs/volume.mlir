// Volume
func.func @keep(%volume: memref<3x4x6xf32>) {
  return
}
