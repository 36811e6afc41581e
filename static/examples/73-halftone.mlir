// Comic-book print
// Prints a photo in dots of three inks. Drop one of your own on the page.
//
// Cyan, magenta and yellow each have a grid of dots, which swell where the photo needs more of that
// ink. The grids are turned against one another: press Play and lower `%twist` to see the ripples
// that printers avoid.
//
// group: Demos

!photo = tensor<?x?x3xf32>

func.func private @ratio(%n: index, %whole: index) -> f32 {
  %0 = arith.index_cast %n : index to i32
  %1 = arith.index_cast %whole : index to i32
  %2 = arith.sitofp %0 : i32 to f32
  %3 = arith.sitofp %1 : i32 to f32
  %4 = arith.divf %2, %3 : f32
  return %4 : f32
}

// 1 where %a is above %b and 0 where it is below, with an edge that is 1 / %sharpness wide.
func.func private @above(%a: f32, %b: f32, %sharpness: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %0 = arith.subf %a, %b : f32
  %1 = math.fma %0, %sharpness, %half : f32
  %2 = math.clampf %1 to [%zero, %one] : f32
  return %2 : f32
}

func.func @main(
    %photo: !photo {kernelpad.default = "picture", kernelpad.shape = [576, 768, 3]},
    %dots: f32 {kernelpad.default = 88.0, kernelpad.range = [16.0, 144.0]},
    %twist: f32 {kernelpad.default = 0.52, kernelpad.range = [0.0, 0.8]},
    %exposure: f32 {kernelpad.default = 1.15, kernelpad.range = [0.5, 2.0]})
    -> (!photo {kernelpad.view = "image"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %photo, %c0 : !photo
  %columns = tensor.dim %photo, %c1 : !photo

  // Cyan takes away red, magenta green, and yellow blue, so each channel is one ink.
  %print = tensor.generate %rows, %columns {
    ^bb0(%row: index, %column: index, %channel: index):
      %two_pi = arith.constant 6.28318531 : f32
      %first_angle = arith.constant 0.26 : f32
      %quarter = arith.constant 0.25 : f32
      %half = arith.constant 0.5 : f32
      %y = func.call @ratio(%row, %columns) : (index, index) -> f32
      %x = func.call @ratio(%column, %columns) : (index, index) -> f32
      %ink = func.call @ratio(%channel, %c1) : (index, index) -> f32
      %angle = math.fma %ink, %twist, %first_angle : f32

      // To multiply complex numbers is to turn and stretch.
      %pitch = arith.mulf %dots, %two_pi : f32
      %cos = math.cos %angle : f32
      %sin = math.sin %angle : f32
      %1 = arith.mulf %cos, %pitch : f32
      %2 = arith.mulf %sin, %pitch : f32
      %turn = complex.create %1, %2 : complex<f32>
      %place = complex.create %x, %y : complex<f32>
      %on_grid = complex.mul %place, %turn : complex<f32>
      %u = complex.re %on_grid : complex<f32>
      %v = complex.im %on_grid : complex<f32>

      // An egg box from 0 to 1. The paper stays bare where the light is above it.
      %3 = math.cos %u : f32
      %4 = math.cos %v : f32
      %5 = arith.addf %3, %4 : f32
      %screen = math.fma %5, %quarter, %half : f32
      %6 = tensor.extract %photo[%row, %column, %channel] : !photo
      %light = arith.mulf %6, %exposure : f32
      %7 = func.call @ratio(%columns, %c1) : (index, index) -> f32
      %dot_size = arith.divf %7, %dots : f32
      %sharpness = arith.mulf %dot_size, %half : f32
      %bare = func.call @above(%light, %screen, %sharpness) : (f32, f32, f32) -> f32
      tensor.yield %bare : f32
  } : !photo
  return %print : !photo
}
