// Acoustic waves, order 8
// A lens of slow air brings sound to a focus. Press Play.
//
// The stencil reaches four cells each way, as in seismic imaging, so waves only ten cells long
// keep their shape. A row of speakers hums near the top, and the sound fades out before it reaches
// the top or bottom wall. Paint into `%lens`, beside it, to bend it your own way.
//
// group: Weather and climate
// picture: %pressure after 70 calls

!air = !stencil.field<[-4,132]x[-4,132]xf32>
!values = !stencil.temp<?x?xf32>

// Adds the four points at one distance, times their weight.
func.func private @ring(%sum: f32, %weight: f32, %a: f32, %b: f32, %c: f32, %d: f32) -> f32 {
  %0 = arith.addf %a, %b : f32
  %1 = arith.addf %c, %d : f32
  %2 = arith.addf %0, %1 : f32
  %3 = math.fma %weight, %2, %sum : f32
  return %3 : f32
}

// Zero within 44 rows of the middle, and growing gently from there, so that it sends back no echo.
func.func private @friction(%row: index) -> f32 {
  %zero = arith.constant 0.0 : f32
  %middle = arith.constant 63.5 : f32
  %clear = arith.constant 44.0 : f32
  %growth = arith.constant 6.0e-4 : f32
  %0 = arith.index_cast %row : index to i32
  %1 = arith.sitofp %0 : i32 to f32
  %2 = arith.subf %1, %middle : f32
  %3 = math.absf %2 : f32
  %4 = arith.subf %3, %clear : f32
  %depth = arith.maxnumf %4, %zero : f32
  %5 = arith.mulf %depth, %depth : f32
  %6 = arith.mulf %growth, %5 : f32
  return %6 : f32
}

func.func private @step(%now: !air, %older: !air, %lens: !air, %phase: memref<f32>,
                        %strength: f32, %pitch: f32) {
  %turn = arith.constant 6.28318531 : f32
  %was = memref.load %phase[] : memref<f32>
  %advanced = arith.addf %was, %pitch : f32
  %angle = arith.remf %advanced, %turn : f32
  memref.store %angle, %phase[] : memref<f32>
  %hum = math.sin %angle : f32

  %current = stencil.load %now : !air -> !values
  %previous = stencil.load %older : !air -> !values
  %glass = stencil.load %lens : !air -> !values
  %following = stencil.apply(%p = %current : !values, %q = %previous : !values,
                             %g = %glass : !values, %k = %strength : f32,
                             %push = %hum : f32) -> (!values) {
    %w0 = arith.constant -5.69444444 : f32  // -205/72, for each of two axes
    %w1 = arith.constant 1.6 : f32
    %w2 = arith.constant -0.2 : f32
    %w3 = arith.constant 0.0253968254 : f32  // 8/315
    %w4 = arith.constant -0.00178571429 : f32  // -1/560
    %here = stencil.access %p[0, 0] : !values
    %sum0 = arith.mulf %w0, %here : f32
    %n1 = stencil.access %p[-1, 0] : !values
    %s1 = stencil.access %p[1, 0] : !values
    %l1 = stencil.access %p[0, -1] : !values
    %r1 = stencil.access %p[0, 1] : !values
    %sum1 = func.call @ring(%sum0, %w1, %n1, %s1, %l1, %r1) : (f32, f32, f32, f32, f32, f32) -> f32
    %n2 = stencil.access %p[-2, 0] : !values
    %s2 = stencil.access %p[2, 0] : !values
    %l2 = stencil.access %p[0, -2] : !values
    %r2 = stencil.access %p[0, 2] : !values
    %sum2 = func.call @ring(%sum1, %w2, %n2, %s2, %l2, %r2) : (f32, f32, f32, f32, f32, f32) -> f32
    %n3 = stencil.access %p[-3, 0] : !values
    %s3 = stencil.access %p[3, 0] : !values
    %l3 = stencil.access %p[0, -3] : !values
    %r3 = stencil.access %p[0, 3] : !values
    %sum3 = func.call @ring(%sum2, %w3, %n3, %s3, %l3, %r3) : (f32, f32, f32, f32, f32, f32) -> f32
    %n4 = stencil.access %p[-4, 0] : !values
    %s4 = stencil.access %p[4, 0] : !values
    %l4 = stencil.access %p[0, -4] : !values
    %r4 = stencil.access %p[0, 4] : !values
    %curve = func.call @ring(%sum3, %w4, %n4, %s4, %l4, %r4) : (f32, f32, f32, f32, f32, f32) -> f32

    // The square of the speed of sound, which is half a cell a step outside the lens.
    %one = arith.constant 1.0 : f32
    %quarter = arith.constant 0.25 : f32
    %thickness = stencil.access %g[0, 0] : !values
    %0 = arith.mulf %k, %thickness : f32
    %1 = arith.subf %one, %0 : f32
    %stiffness = arith.mulf %quarter, %1 : f32

    %row = stencil.index 0 <[0, 0]>
    %friction = func.call @friction(%row) : (index) -> f32
    %kept = arith.subf %one, %friction : f32
    %before = stencil.access %q[0, 0] : !values
    %change = arith.subf %here, %before : f32
    %coasted = math.fma %kept, %change, %here : f32
    %free = math.fma %stiffness, %curve, %coasted : f32

    %speakers = arith.constant 16 : index
    %is_speaker = arith.cmpi eq, %row, %speakers : index
    %driven = math.fma %quarter, %push, %free : f32
    %new = arith.select %is_speaker, %driven, %free : f32
    stencil.return %new : f32
  }
  stencil.store %following to %older(<[0, 0], [128, 128]>) : !values to !air
  return
}

func.func @main(
    %pressure: !air {kernelpad.default = "zeros", kernelpad.view = "diverging"},
    %before: !air {kernelpad.default = "zeros"},
    %lens: !air {kernelpad.default = "blob", kernelpad.view = "heatmap"},
    %phase: memref<f32> {kernelpad.default = "zeros"},
    %strength: f32 {kernelpad.default = 0.35, kernelpad.range = [-0.2, 0.7]},
    %pitch: f32 {kernelpad.default = 0.3, kernelpad.range = [0.1, 0.6]},
    %pairs: index {kernelpad.default = 2, kernelpad.range = [1, 32]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %pairs step %c1 {
    func.call @step(%pressure, %before, %lens, %phase, %strength, %pitch)
        : (!air, !air, !air, memref<f32>, f32, f32) -> ()
    func.call @step(%before, %pressure, %lens, %phase, %strength, %pitch)
        : (!air, !air, !air, memref<f32>, f32, f32) -> ()
  }
  return
}
