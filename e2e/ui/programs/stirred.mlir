// Keeps a row for each of the last 24 calls: what the clock and the pointer were.
func.func @main(
    %log: tensor<24x7xf32> {kernelpad.bind = "result0", kernelpad.default = "zeros"},
    %t: tensor<f32> {kernelpad.bind = "time"}, %n: i32 {kernelpad.bind = "frame"},
    %x: f32 {kernelpad.bind = "pointer.x"}, %y: f32 {kernelpad.bind = "pointer.y"},
    %dx: f32 {kernelpad.bind = "pointer.dx"}, %dy: f32 {kernelpad.bind = "pointer.dy"},
    %down: i1 {kernelpad.bind = "pointer.down"})
    -> (tensor<24x7xf32>, f32, i32, f32, f32, f32, f32, i1) {
  %time = tensor.extract %t[] : tensor<f32>
  %frame = arith.sitofp %n : i32 to f32
  %pressed = arith.uitofp %down : i1 to f32
  %row = tensor.from_elements %time, %frame, %x, %y, %dx, %dy, %pressed : tensor<1x7xf32>
  %older = tensor.extract_slice %log[0, 0] [23, 7] [1, 1] : tensor<24x7xf32> to tensor<23x7xf32>
  %next = tensor.concat dim(0) %row, %older
      : (tensor<1x7xf32>, tensor<23x7xf32>) -> tensor<24x7xf32>
  return %next, %time, %n, %x, %y, %dx, %dy, %down : tensor<24x7xf32>, f32, i32, f32, f32, f32, f32, i1
}
