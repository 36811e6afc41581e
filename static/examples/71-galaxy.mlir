// Galaxy
// 16,384 stars pull one another into spiral arms. Hold the pointer down to be a black hole.
//
// Every star adds up the pull of the first `%heavy` stars, which share the disc's mass, and of a
// halo of dark matter. Arms last only while the orbits are nearly round, so a few stars are born
// again in each call, as in a real galaxy. With more mass, the arms break up.
//
// group: Demos
// picture: after 6 calls with %heavy = 128

!stars = tensor<?x2xf32>
!pair = vector<2xf32>

func.func private @float(%n: index) -> f32 {
  %0 = arith.index_cast %n : index to i32
  %1 = arith.sitofp %0 : i32 to f32
  return %1 : f32
}

func.func private @row(%stars: !stars, %star: index) -> !pair {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = tensor.extract %stars[%star, %c0] : !stars
  %y = tensor.extract %stars[%star, %c1] : !stars
  %both = vector.from_elements %x, %y : !pair
  return %both : !pair
}

// %scale × %a + %b
func.func private @add_scaled(%scale: f32, %a: !pair, %b: !pair) -> !pair {
  %0 = vector.broadcast %scale : f32 to !pair
  %1 = vector.fma %0, %a, %b : !pair
  return %1 : !pair
}

// 1 / distance, softened so that a near miss flings nothing away.
func.func private @nearness(%offset: !pair, %softening: f32) -> f32 {
  %0 = arith.mulf %offset, %offset : !pair
  %1 = vector.reduction <add>, %0, %softening : !pair into f32
  %2 = math.rsqrt %1 : f32
  return %2 : f32
}

// Newton's law: adds the pull of a %mass at %there to %sum.
func.func private @attract(%here: !pair, %there: !pair, %mass: f32, %sum: !pair) -> !pair {
  %softening = arith.constant 0.003 : f32
  %offset = arith.subf %there, %here : !pair
  %near = func.call @nearness(%offset, %softening) : (!pair, f32) -> f32
  %0 = arith.mulf %near, %near : f32
  %1 = arith.mulf %near, %mass : f32
  %strength = arith.mulf %0, %1 : f32
  %more = func.call @add_scaled(%strength, %offset, %sum) : (f32, !pair, !pair) -> !pair
  return %more : !pair
}

// The square of the turning rate at which the halo alone would hold a star in a circle.
func.func private @halo(%here: !pair) -> f32 {
  %core = arith.constant 0.02 : f32
  %near = func.call @nearness(%here, %core) : (!pair, f32) -> f32
  %0 = arith.mulf %near, %near : f32
  return %0 : f32
}

// A place in one of two arms, from two random numbers, and the velocity of a round orbit there.
func.func private @born(%luck: !pair, %star: index, %turned: f32, %mass: f32) -> (!pair, !pair) {
  %zeros = arith.constant dense<0.0> : !pair
  %one = arith.constant 1.0 : f32
  %half = arith.constant 0.5 : f32
  %pi = arith.constant 3.14159265 : f32
  %winding = arith.constant -5.5 : f32
  %scatter = arith.constant 0.22 : f32
  %out = vector.extract %luck[0] : f32 from !pair
  %side = vector.extract %luck[1] : f32 from !pair
  %0 = math.fma %out, %half, %half : f32
  %radius = arith.mulf %out, %0 : f32

  // The tangent is near 0 for most stars, and anything for a few, which fill the gaps.
  %1 = arith.subf %side, %half : f32
  %wide = arith.constant 3.0 : f32
  %2 = arith.mulf %1, %wide : f32
  %stray = math.tan %2 : f32
  %arm = affine.apply affine_map<(star) -> (star mod 2)>(%star)
  %3 = func.call @float(%arm) : (index) -> f32
  %4 = math.fma %3, %pi, %turned : f32
  %5 = math.fma %out, %winding, %4 : f32
  %angle = math.fma %stray, %scatter, %5 : f32
  %cos = math.cos %angle : f32
  %sin = math.sin %angle : f32
  %outward = vector.from_elements %cos, %sin : !pair
  %place = func.call @add_scaled(%radius, %outward, %zeros) : (f32, !pair, !pair) -> !pair

  %two = arith.constant 2.0 : f32
  %6 = func.call @halo(%place) : (!pair) -> f32
  %7 = math.fma %mass, %two, %one : f32
  %8 = arith.mulf %6, %7 : f32
  %rate = math.sqrt %8 : f32
  %speed = arith.mulf %rate, %radius : f32
  %minus_sin = arith.negf %sin : f32
  %onward = vector.from_elements %minus_sin, %cos : !pair

  // A little unrest, or each arm would fall together into a thread.
  %unrest = arith.constant 0.025 : f32
  %shuffle = arith.constant dense<[90.0, 70.0]> : !pair
  %9 = arith.mulf %luck, %shuffle : !pair
  %10 = math.sin %9 : !pair
  %kick = func.call @add_scaled(%unrest, %10, %zeros) : (f32, !pair, !pair) -> !pair
  %velocity = func.call @add_scaled(%speed, %onward, %kick) : (f32, !pair, !pair) -> !pair
  return %place, %velocity : !pair, !pair
}

func.func @main(
    %places: !stars {kernelpad.bind = "result0", kernelpad.default = "zeros", kernelpad.shape = [16384, 2]},
    %velocities: !stars {kernelpad.bind = "result1", kernelpad.default = "zeros", kernelpad.shape = [16384, 2]},
    %luck: !stars {kernelpad.default = "noise", kernelpad.shape = [16384, 2]},
    %frame: index {kernelpad.bind = "frame"},
    %x: f32 {kernelpad.bind = "pointer.x"},
    %y: f32 {kernelpad.bind = "pointer.y"},
    %down: i1 {kernelpad.bind = "pointer.down"},
    %mass: f32 {kernelpad.default = 0.2, kernelpad.range = [0.0, 0.6]},
    %heavy: index {kernelpad.default = 512, kernelpad.range = [128, 4096]})
    -> (!stars {kernelpad.view = "points", kernelpad.range = [-1.2, 1.2]}, !stars) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : !pair
  %step = arith.constant 0.006 : f32
  %turning = arith.constant 0.009 : f32
  %hole = arith.constant 0.15 : f32
  %stretch = arith.constant dense<[2.4, -2.4]> : !pair
  %corner = arith.constant dense<[-1.2, 1.2]> : !pair

  %count = tensor.dim %places, %c0 : !stars
  %pulling = arith.minui %heavy, %count : index
  %0 = call @float(%pulling) : (index) -> f32
  %each_mass = arith.divf %mass, %0 : f32
  %1 = call @float(%frame) : (index) -> f32
  %turned = arith.mulf %1, %turning : f32
  %your_mass = arith.select %down, %hole, %zero : f32
  %is_start = arith.cmpi eq, %frame, %c0 : index

  %new:2 = scf.forall (%star) in (%count)
      shared_outs(%new_places = %places, %new_velocities = %velocities) -> (!stars, !stars) {
    %here = func.call @row(%places, %star) : (!stars, index) -> !pair
    %disc = scf.for %other = %c0 to %pulling step %c1 iter_args(%sum = %zeros) -> (!pair) {
      %there = func.call @row(%places, %other) : (!stars, index) -> !pair
      %more = func.call @attract(%here, %there, %each_mass, %sum) : (!pair, !pair, f32, !pair) -> !pair
      scf.yield %more : !pair
    }
    %pointer = vector.from_elements %x, %y : !pair
    %you = vector.fma %pointer, %stretch, %corner : !pair
    %2 = func.call @attract(%here, %you, %your_mass, %disc) : (!pair, !pair, f32, !pair) -> !pair
    %3 = func.call @halo(%here) : (!pair) -> f32
    %inward = arith.negf %here : !pair
    %pull = func.call @add_scaled(%3, %inward, %2) : (f32, !pair, !pair) -> !pair

    // Moving by the new velocity, and not the old, keeps orbits from spiralling outwards.
    %before = func.call @row(%velocities, %star) : (!stars, index) -> !pair
    %faster = func.call @add_scaled(%step, %pull, %before) : (f32, !pair, !pair) -> !pair
    %moved = func.call @add_scaled(%step, %faster, %here) : (f32, !pair, !pair) -> !pair

    %age = affine.apply affine_map<(star, frame) -> ((star + frame) mod 251)>(%star, %frame)
    %is_due = arith.cmpi eq, %age, %c0 : index
    %is_born = arith.ori %is_start, %is_due : i1
    %4 = func.call @row(%luck, %star) : (!stars, index) -> !pair
    %young:2 = func.call @born(%4, %star, %turned, %mass) : (!pair, index, f32, f32) -> (!pair, !pair)
    %place = arith.select %is_born, %young#0, %moved : !pair
    %velocity = arith.select %is_born, %young#1, %faster : !pair

    %empty = tensor.empty() : tensor<2xf32>
    %5 = vector.transfer_write %place, %empty[%c0] : !pair, tensor<2xf32>
    %6 = vector.transfer_write %velocity, %empty[%c0] : !pair, tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %5 into %new_places[%star, 0] [1, 2] [1, 1] : tensor<2xf32> into !stars
      tensor.parallel_insert_slice %6 into %new_velocities[%star, 0] [1, 2] [1, 1] : tensor<2xf32> into !stars
    }
  }
  return %new#0, %new#1 : !stars, !stars
}
