// A network learns
// Watch 32 neurons learn to tell two spirals apart, as the loss falls.
//
// Each step is a forward pass, the chain rule backwards, and a small move downhill, all in `linalg`.
// The weights are results that are bound to arguments, so they stay on the GPU. The background is
// the network's guess at every pixel. Change `%turns` as it plays, and it has to learn again.
//
// group: Demos
// picture: with %steps = 80 with %rate = 1.5 with %turns = 1.2

// A point is x, y and 1, so that a neuron's third weight is its bias.
!points = tensor<256x3xf32>
!per_point = tensor<256xf32>
!hidden = tensor<3x32xf32>
!output = tensor<32xf32>
!activity = tensor<256x32xf32>
!map = tensor<320x320xf32>
!picture = tensor<320x320x3xf32>

func.func private @float(%n: index) -> f32 {
  %0 = arith.index_cast %n : index to i32
  %1 = arith.sitofp %0 : i32 to f32
  return %1 : f32
}

// 1 for the points of one spiral, and -1 for the other's.
func.func private @label(%point: index) -> f32 {
  %0 = affine.apply affine_map<(point) -> (1 - 2 * (point mod 2))>(%point)
  %1 = func.call @float(%0) : (index) -> f32
  return %1 : f32
}

func.func private @spirals(%scatter: !points, %turns: f32) -> !points {
  %points = tensor.generate {
    ^bb0(%point: index, %axis: index):
      %c2 = arith.constant 2 : index
      %one = arith.constant 1.0 : f32
      %two_pi = arith.constant 6.28318531 : f32
      %quarter_turn = arith.constant 1.57079633 : f32
      %spacing = arith.constant 0.003 : f32
      %gap = arith.constant 0.012 : f32
      %spread = arith.constant 0.08 : f32
      %0 = func.call @float(%point) : (index) -> f32
      %1 = math.fma %0, %spacing, %gap : f32
      %radius = math.sqrt %1 : f32
      %2 = arith.mulf %radius, %turns : f32
      %3 = arith.mulf %2, %two_pi : f32
      %4 = func.call @float(%axis) : (index) -> f32
      %angle = math.fma %4, %quarter_turn, %3 : f32
      %5 = math.sin %angle : f32
      %6 = func.call @label(%point) : (index) -> f32
      %7 = arith.mulf %radius, %6 : f32
      %8 = tensor.extract %scatter[%point, %axis] : !points
      %9 = arith.mulf %8, %spread : f32
      %place = math.fma %5, %7, %9 : f32
      %is_bias = arith.cmpi eq, %axis, %c2 : index
      %value = arith.select %is_bias, %one, %place : f32
      tensor.yield %value : f32
  } : !points
  return %points : !points
}

// guess = tanh(sin(points × hidden) × output), and the loss is the mean of (label - guess)².
func.func private @learn(%hidden: !hidden, %output: !output, %points: !points, %labels: !per_point,
                         %rate: f32) -> (!hidden, !output, !per_point) {
  %no_activity = arith.constant dense<0.0> : !activity
  %no_scores = arith.constant dense<0.0> : !per_point
  %sums = linalg.matmul ins(%points, %hidden : !points, !hidden)
      outs(%no_activity : !activity) -> !activity
  %activity = math.sin %sums : !activity
  %scores = linalg.matvec ins(%activity, %output : !activity, !output)
      outs(%no_scores : !per_point) -> !per_point
  %guesses = math.tanh %scores : !per_point
  %misses = arith.subf %labels, %guesses : !per_point

  // How far each score should move: its miss, times the slope of tanh, times the rate.
  %count = arith.constant 256.0 : f32
  %ones = arith.constant dense<1.0> : !per_point
  %0 = arith.divf %rate, %count : f32
  %rates = tensor.splat %0 : !per_point
  %1 = arith.mulf %guesses, %guesses : !per_point
  %slopes = arith.subf %ones, %1 : !per_point
  %2 = arith.mulf %misses, %slopes : !per_point
  %nudges = arith.mulf %2, %rates : !per_point

  // Each weight moves by what it added to the scores. The sums start from the old weights.
  %new_output = linalg.vecmat ins(%nudges, %activity : !per_point, !activity)
      outs(%output : !output) -> !output
  %new_hidden = linalg.generic {
      indexing_maps = [affine_map<(a, n, p) -> (p)>, affine_map<(a, n, p) -> (n)>,
                       affine_map<(a, n, p) -> (p, n)>, affine_map<(a, n, p) -> (p, a)>,
                       affine_map<(a, n, p) -> (a, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%nudges, %output, %sums, %points : !per_point, !output, !activity, !points)
      outs(%hidden : !hidden) {
    ^bb0(%nudge: f32, %onward: f32, %sum: f32, %input: f32, %weight: f32):
      %slope = math.cos %sum : f32
      %3 = arith.mulf %nudge, %onward : f32
      %4 = arith.mulf %3, %slope : f32
      %5 = arith.mulf %4, %input : f32
      %6 = arith.addf %weight, %5 : f32
      linalg.yield %6 : f32
  } -> !hidden
  return %new_hidden, %new_output, %misses : !hidden, !output, !per_point
}

// The same network, asked about every pixel from -1 to 1.
func.func private @guess_everywhere(%hidden: !hidden, %output: !output) -> !map {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %pixel = arith.constant 0.00625 : f32
  %edge = arith.constant -1.0 : f32
  %map = tensor.generate {
    ^bb0(%row: index, %column: index):
      %0 = func.call @float(%row) : (index) -> f32
      %1 = func.call @float(%column) : (index) -> f32
      %y = math.fma %0, %pixel, %edge : f32
      %x = math.fma %1, %pixel, %edge : f32
      %score = affine.for %neuron = 0 to 32 iter_args(%total = %zero) -> (f32) {
        %for_x = tensor.extract %hidden[%c0, %neuron] : !hidden
        %for_y = tensor.extract %hidden[%c1, %neuron] : !hidden
        %bias = tensor.extract %hidden[%c2, %neuron] : !hidden
        %onward = tensor.extract %output[%neuron] : !output
        %2 = math.fma %x, %for_x, %bias : f32
        %3 = math.fma %y, %for_y, %2 : f32
        %4 = math.sin %3 : f32
        %5 = math.fma %4, %onward, %total : f32
        affine.yield %5 : f32
      }
      %guess = math.tanh %score : f32
      tensor.yield %guess : f32
  } : !map
  return %map : !map
}

// Stamps each point's label on a 7×7 patch, fading outwards. Patches overlap, so it adds atomically.
func.func private @stamp(%points: !points) -> !map {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %half_side = arith.constant 160.0 : f32
  %parabola = arith.constant dense<[-0.8, 0.2, 0.8, 1.0, 0.8, 0.2, -0.8]> : tensor<7xf32>
  %stamps = memref.alloc() : memref<320x320xf32>
  linalg.fill ins(%zero : f32) outs(%stamps : memref<320x320xf32>)
  affine.parallel (%point, %j, %i) = (0, 0, 0) to (256, 7, 7) {
    %x = tensor.extract %points[%point, %c0] : !points
    %y = tensor.extract %points[%point, %c1] : !points
    %0 = math.fma %x, %half_side, %half_side : f32
    %1 = math.fma %y, %half_side, %half_side : f32
    %2 = arith.fptosi %0 : f32 to i32
    %3 = arith.fptosi %1 : f32 to i32
    %4 = arith.index_cast %2 : i32 to index
    %5 = arith.index_cast %3 : i32 to index
    %column = affine.apply affine_map<(x, i) -> ((x + i - 3) mod 320)>(%4, %i)
    %row = affine.apply affine_map<(y, j) -> ((y + j - 3) mod 320)>(%5, %j)
    %6 = tensor.extract %parabola[%i] : tensor<7xf32>
    %7 = tensor.extract %parabola[%j] : tensor<7xf32>
    %label = func.call @label(%point) : (index) -> f32
    %8 = arith.addf %6, %7 : f32
    %dome = arith.maxnumf %8, %zero : f32
    %9 = arith.mulf %dome, %label : f32
    %10 = memref.atomic_rmw addf %9, %stamps[%row, %column] : (f32, memref<320x320xf32>) -> f32
  }
  %map = bufferization.to_tensor %stamps restrict : memref<320x320xf32> to !map
  return %map : !map
}

// Black is no idea, and 1 and -1 are two colours, which are brighter on the points.
func.func private @draw(%guesses: !map, %stamps: !map) -> !picture {
  %dusk = arith.constant dense<[0.05, 0.06, 0.12]> : tensor<3xf32>
  %for_plus = arith.constant dense<[0.95, 0.42, 0.06]> : tensor<3xf32>
  %for_minus = arith.constant dense<[0.04, 0.5, 0.88]> : tensor<3xf32>
  %zero = arith.constant 0.0 : f32
  %faint = arith.constant 0.6 : f32
  %bright = arith.constant 2.2 : f32
  %picture = tensor.generate {
    ^bb0(%row: index, %column: index, %channel: index):
      %guess = tensor.extract %guesses[%row, %column] : !map
      %stamp = tensor.extract %stamps[%row, %column] : !map
      %cover = math.tanh %stamp : f32
      %0 = math.absf %cover : f32
      %1 = arith.mulf %guess, %faint : f32
      %2 = arith.mulf %1, %0 : f32
      %behind = arith.subf %1, %2 : f32
      %level = math.fma %cover, %bright, %behind : f32
      %is_plus = arith.cmpf ogt, %level, %zero : f32
      %3 = tensor.extract %for_plus[%channel] : tensor<3xf32>
      %4 = tensor.extract %for_minus[%channel] : tensor<3xf32>
      %hue = arith.select %is_plus, %3, %4 : f32
      %5 = math.absf %level : f32
      %6 = tensor.extract %dusk[%channel] : tensor<3xf32>
      %value = math.fma %5, %hue, %6 : f32
      tensor.yield %value : f32
  } : !picture
  return %picture : !picture
}

func.func @main(
    %weights: !hidden {kernelpad.bind = "result2", kernelpad.default = "noise"},
    %output: !output {kernelpad.bind = "result3", kernelpad.default = "zeros"},
    %scatter: !points {kernelpad.default = "noise"},
    %frame: index {kernelpad.bind = "frame"},
    %turns: f32 {kernelpad.default = 1.6, kernelpad.range = [0.3, 2.2]},
    %rate: f32 {kernelpad.default = 0.5, kernelpad.range = [0.0, 1.5]},
    %steps: index {kernelpad.default = 2, kernelpad.range = [1, 16]})
    -> (!picture {kernelpad.view = "image"}, f32 {kernelpad.name = "loss"}, !hidden, !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %points = call @spirals(%scatter, %turns) : (!points, f32) -> !points
  %labels = tensor.generate {
    ^bb0(%point: index):
      %0 = func.call @label(%point) : (index) -> f32
      tensor.yield %0 : f32
  } : !per_point

  // The noise lies between 0 and 1, and the first call spreads it from -4 to 4.
  %width = arith.constant dense<8.0> : !hidden
  %lowest = arith.constant dense<-4.0> : !hidden
  %spread = math.fma %weights, %width, %lowest : !hidden
  %is_start = arith.cmpi eq, %frame, %c0 : index
  %hidden = arith.select %is_start, %spread, %weights : !hidden

  %new_hidden, %new_output, %misses = scf.for %step = %c0 to %steps step %c1
      iter_args(%h = %hidden, %o = %output, %unused = %labels) -> (!hidden, !output, !per_point) {
    %0:3 = func.call @learn(%h, %o, %points, %labels, %rate)
        : (!hidden, !output, !points, !per_point, f32) -> (!hidden, !output, !per_point)
    scf.yield %0#0, %0#1, %0#2 : !hidden, !output, !per_point
  }
  %nothing = arith.constant dense<0.0> : tensor<f32>
  %count = arith.constant 256.0 : f32
  %1 = linalg.dot ins(%misses, %misses : !per_point, !per_point)
      outs(%nothing : tensor<f32>) -> tensor<f32>
  %2 = tensor.extract %1[] : tensor<f32>
  %loss = arith.divf %2, %count : f32

  %guesses = call @guess_everywhere(%new_hidden, %new_output) : (!hidden, !output) -> !map
  %stamps = call @stamp(%points) : (!points) -> !map
  %picture = call @draw(%guesses, %stamps) : (!map, !map) -> !picture
  return %picture, %loss, %new_hidden, %new_output : !picture, f32, !hidden, !output
}
