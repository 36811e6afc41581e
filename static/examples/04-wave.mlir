// Acoustic waves, order 2
// A pulse rings in a square room. Press Play, and paint to make a noise.
//
// Two fields leapfrog: each step overwrites the older one in place. A wave travels √tension cells a
// step, and comes back from the walls upside down. Type a tension above 0.5, and it outruns the
// five-point stencil, which then blows up.
//
// group: Weather and climate
// picture: %u after 40 calls

!skin = !stencil.field<[-1,257]x[-1,257]xf32>
!values = !stencil.temp<?x?xf32>

func.func private @step(%now: !skin, %older: !skin, %tension: f32) {
  %current = stencil.load %now : !skin -> !values
  %previous = stencil.load %older : !skin -> !values
  %following = stencil.apply(%u = %current : !values, %v = %previous : !values,
                             %k = %tension : f32) -> (!values) {
    %here = stencil.access %u[0, 0] : !values
    %0 = stencil.access %u[-1, 0] : !values
    %1 = stencil.access %u[1, 0] : !values
    %2 = stencil.access %u[0, -1] : !values
    %3 = stencil.access %u[0, 1] : !values
    %4 = arith.addf %0, %1 : f32
    %5 = arith.addf %2, %3 : f32
    %around = arith.addf %4, %5 : f32
    %c4 = arith.constant 4.0 : f32
    %6 = arith.mulf %c4, %here : f32
    %7 = arith.subf %around, %6 : f32
    %pull = arith.mulf %k, %7 : f32
    %8 = stencil.access %v[0, 0] : !values
    %speed = arith.subf %here, %8 : f32
    %9 = arith.addf %here, %speed : f32
    %height = arith.addf %9, %pull : f32
    stencil.return %height : f32
  }
  stencil.store %following to %older(<[0, 0], [256, 256]>) : !values to !skin
  return
}

func.func @main(
    %u: !skin {kernelpad.default = "blob", kernelpad.view = "diverging"},
    %before: !skin {kernelpad.default = "blob"},
    %tension: f32 {kernelpad.default = 0.25, kernelpad.range = [0.0, 0.5]},
    %pairs: index {kernelpad.default = 2, kernelpad.range = [1, 32]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %pairs step %c1 {
    func.call @step(%u, %before, %tension) : (!skin, !skin, f32) -> ()
    func.call @step(%before, %u, %tension) : (!skin, !skin, f32) -> ()
  }
  return
}
