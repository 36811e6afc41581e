// Ray marcher
// Tunnels drift through a glazed ball. Move the pointer to walk round it.
//
// There are no triangles. `@distance` says how far a point is from the nearest surface, so a ray
// can safely go that far, and ask again. The same function gives the slope of the surface, the
// soft shadows and the dark corners. Change it, and you have another world.
//
// group: Demos

!vec = vector<3xf32>
!picture = memref<?x?x3xf32>

func.func private @dot(%a: !vec, %b: !vec) -> f32 {
  %0 = arith.mulf %a, %b : !vec
  %1 = vector.reduction <add>, %0 : !vec into f32
  return %1 : f32
}

func.func private @scaled(%v: !vec, %by: f32) -> !vec {
  %0 = vector.broadcast %by : f32 to !vec
  %1 = arith.mulf %v, %0 : !vec
  return %1 : !vec
}

// %start + %way × %far
func.func private @along(%start: !vec, %way: !vec, %far: f32) -> !vec {
  %0 = vector.broadcast %far : f32 to !vec
  %1 = vector.fma %way, %0, %start : !vec
  return %1 : !vec
}

func.func private @mix(%from: !vec, %to: !vec, %share: f32) -> !vec {
  %0 = arith.subf %to, %from : !vec
  %1 = func.call @along(%from, %0, %share) : (!vec, !vec, f32) -> !vec
  return %1 : !vec
}

func.func private @length(%v: !vec) -> f32 {
  %0 = func.call @dot(%v, %v) : (!vec, !vec) -> f32
  %1 = math.sqrt %0 : f32
  return %1 : f32
}

func.func private @unit(%v: !vec) -> !vec {
  %tiny = arith.constant 1.0e-12 : f32
  %0 = func.call @dot(%v, %v) : (!vec, !vec) -> f32
  %1 = arith.addf %0, %tiny : f32
  %2 = math.rsqrt %1 : f32
  %3 = func.call @scaled(%v, %2) : (!vec, f32) -> !vec
  return %3 : !vec
}

func.func private @saturate(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %0 = math.clampf %x to [%zero, %one] : f32
  return %0 : f32
}

// To a ball of radius 1, of which only the wall of a gyroid is left: sin x cos y + sin y cos z +
// sin z cos x = 0. %shape holds its frequency, half its thickness, and how far it has drifted.
func.func private @distance(%p: !vec, %shape: !vec) -> f32 {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %steepest = arith.constant 1.6 : f32
  %rounding = arith.constant 0.03 : f32
  %frequency = vector.extract %shape[0] : f32 from !vec
  %thickness = vector.extract %shape[1] : f32 from !vec
  %drift = vector.shuffle %shape, %shape [2, 2, 2] : !vec, !vec
  %q = func.call @along(%drift, %p, %frequency) : (!vec, !vec, f32) -> !vec
  %sines = math.sin %q : !vec
  %0 = math.cos %q : !vec
  %cosines = vector.shuffle %0, %0 [1, 2, 0] : !vec, !vec
  %gyroid = func.call @dot(%sines, %cosines) : (!vec, !vec) -> f32
  %1 = math.absf %gyroid : f32
  %2 = arith.mulf %frequency, %steepest : f32
  %3 = arith.divf %1, %2 : f32
  %to_wall = arith.subf %3, %thickness : f32
  %radius = func.call @length(%p) : (!vec) -> f32
  %to_ball = arith.subf %radius, %one : f32

  // The larger of the two would leave what is inside both. This rounds its edges as well.
  %4 = vector.from_elements %to_wall, %to_ball, %zero : !vec
  %zeros = arith.constant dense<0.0> : !vec
  %outside = arith.maxnumf %4, %zeros : !vec
  %5 = func.call @length(%outside) : (!vec) -> f32
  %distance = arith.subf %5, %rounding : f32
  return %distance : f32
}

// How far the ray gets before it touches something, or %limit if it passes the ball by.
func.func private @march(%eye: !vec, %way: !vec, %limit: f32, %shape: !vec) -> f32 {
  %first = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %most = arith.constant 96 : i32
  %before_ball = arith.constant 1.9 : f32
  %behind_ball = arith.constant 4.1 : f32
  %touching = arith.constant 2.0e-4 : f32
  %reached, %steps = scf.while (%far = %before_ball, %step = %first) : (f32, i32) -> (f32, i32) {
    %p = func.call @along(%eye, %way, %far) : (!vec, !vec, f32) -> !vec
    %room = func.call @distance(%p, %shape) : (!vec, !vec) -> f32
    %further = arith.addf %far, %room : f32
    %0 = arith.cmpf ogt, %room, %touching : f32
    %1 = arith.cmpf olt, %further, %behind_ball : f32
    %2 = arith.cmpi slt, %step, %most : i32
    %3 = arith.andi %0, %1 : i1
    %goes_on = arith.andi %3, %2 : i1
    scf.condition(%goes_on) %further, %step : f32, i32
  } do {
  ^bb0(%far: f32, %step: i32):
    %next = arith.addi %step, %one : i32
    scf.yield %far, %next : f32, i32
  }
  %has_hit = arith.cmpf olt, %reached, %behind_ball : f32
  %0 = arith.minnumf %reached, %limit : f32
  %end = arith.select %has_hit, %0, %limit : f32
  return %end : f32
}

// The way in which the distance grows, from the four corners of a tiny tetrahedron.
func.func private @normal(%p: !vec, %shape: !vec) -> !vec {
  %corners = arith.constant dense<[[1.0, -1.0, -1.0], [-1.0, -1.0, 1.0], [-1.0, 1.0, -1.0],
                                   [1.0, 1.0, 1.0]]> : vector<4x3xf32>
  %zeros = arith.constant dense<0.0> : !vec
  %tiny = arith.constant 0.004 : f32
  %slope = affine.for %n = 0 to 4 iter_args(%sum = %zeros) -> (!vec) {
    %corner = vector.extract %corners[%n] : !vec from vector<4x3xf32>
    %0 = func.call @along(%p, %corner, %tiny) : (!vec, !vec, f32) -> !vec
    %1 = func.call @distance(%0, %shape) : (!vec, !vec) -> f32
    %2 = func.call @along(%sum, %corner, %1) : (!vec, !vec, f32) -> !vec
    affine.yield %2 : !vec
  }
  %normal = func.call @unit(%slope) : (!vec) -> !vec
  return %normal : !vec
}

// From 0 to 1, how much light comes to %p from the %sun. A near miss gives a half shadow.
func.func private @sunshine(%p: !vec, %sun: !vec, %shape: !vec) -> f32 {
  %one = arith.constant 1.0 : f32
  %stride = arith.constant 0.05 : f32
  %sharpness = arith.constant 8.0 : f32
  %light, %end = affine.for %n = 0 to 24 iter_args(%least = %one, %far = %stride) -> (f32, f32) {
    %0 = func.call @along(%p, %sun, %far) : (!vec, !vec, f32) -> !vec
    %room = func.call @distance(%0, %shape) : (!vec, !vec) -> f32
    %angle = arith.divf %room, %far : f32
    %1 = arith.mulf %angle, %sharpness : f32
    %2 = arith.minnumf %least, %1 : f32
    %3 = arith.maxnumf %room, %stride : f32
    %4 = arith.addf %far, %3 : f32
    affine.yield %2, %4 : f32, f32
  }
  %share = func.call @saturate(%light) : (f32) -> f32
  return %share : f32
}

func.func private @colour(%eye: !vec, %way: !vec, %shape: !vec) -> !vec {
  %one = arith.constant 1.0 : f32
  %up = arith.constant dense<[0.0, 1.0, 0.0]> : !vec
  %sun = arith.constant dense<[-0.53, 0.74, 0.41]> : !vec
  %sunlight = arith.constant dense<[1.9, 1.55, 1.2]> : !vec
  %skylight = arith.constant dense<[0.3, 0.4, 0.62]> : !vec
  %floor = arith.constant dense<[0.1, 0.12, 0.2]> : !vec
  %haze = arith.constant dense<[0.008, 0.012, 0.035]> : !vec

  // The floor is flat, so where a ray meets it needs no marching.
  %depth = arith.constant 1.1 : f32
  %level = arith.constant 0.01 : f32
  %0 = vector.extract %eye[1] : f32 from !vec
  %height = arith.addf %0, %depth : f32
  %1 = vector.extract %way[1] : f32 from !vec
  %2 = arith.negf %1 : f32
  %descent = arith.maxnumf %2, %level : f32
  %to_floor = arith.divf %height, %descent : f32
  %far = func.call @march(%eye, %way, %to_floor, %shape) : (!vec, !vec, f32, !vec) -> f32
  %p = func.call @along(%eye, %way, %far) : (!vec, !vec, f32) -> !vec
  %radius = func.call @length(%p) : (!vec) -> f32
  %is_ball = arith.cmpf olt, %radius, %depth : f32
  %3 = func.call @normal(%p, %shape) : (!vec, !vec) -> !vec
  %normal = arith.select %is_ball, %3, %up : !vec

  // The paint goes round the colour wheel from the ball's heart to its skin.
  %halves = arith.constant dense<0.5> : !vec
  %hues = arith.constant dense<[0.9, 2.2, 3.3]> : !vec
  %turns = arith.constant dense<5.2> : !vec
  %4 = func.call @along(%hues, %turns, %radius) : (!vec, !vec, f32) -> !vec
  %5 = math.cos %4 : !vec
  %6 = vector.fma %5, %halves, %halves : !vec
  %7 = arith.mulf %6, %6 : !vec
  %paint = arith.select %is_ball, %7, %floor : !vec

  %gloss = arith.constant 48.0 : f32
  %lit = func.call @sunshine(%p, %sun, %shape) : (!vec, !vec, !vec) -> f32
  %8 = func.call @dot(%normal, %sun) : (!vec, !vec) -> f32
  %facing = func.call @saturate(%8) : (f32) -> f32
  %direct = arith.mulf %lit, %facing : f32
  %arm = arith.constant 0.15 : f32
  %9 = func.call @along(%p, %normal, %arm) : (!vec, !vec, f32) -> !vec
  %10 = func.call @distance(%9, %shape) : (!vec, !vec) -> f32
  %11 = arith.divf %10, %arm : f32
  %open = func.call @saturate(%11) : (f32) -> f32
  %ambient = func.call @scaled(%skylight, %open) : (!vec, f32) -> !vec
  %light = func.call @along(%ambient, %sunlight, %direct) : (!vec, !vec, f32) -> !vec
  %matt = arith.mulf %paint, %light : !vec
  %12 = arith.subf %sun, %way : !vec
  %halfway = func.call @unit(%12) : (!vec) -> !vec
  %13 = func.call @dot(%normal, %halfway) : (!vec, !vec) -> f32
  %14 = arith.subf %13, %one : f32
  %15 = arith.mulf %14, %gloss : f32
  %16 = math.exp %15 : f32
  %17 = arith.mulf %16, %direct : f32
  %dull = arith.constant 0.0 : f32
  %glint = arith.select %is_ball, %17, %dull : f32
  %shiny = func.call @along(%matt, %sunlight, %glint) : (!vec, !vec, f32) -> !vec

  %fog = arith.constant -0.16 : f32
  %18 = arith.mulf %radius, %radius : f32
  %19 = arith.mulf %18, %fog : f32
  %clearness = math.exp %19 : f32
  %seen = func.call @mix(%haze, %shiny, %clearness) : (!vec, !vec, f32) -> !vec
  %20 = math.tanh %seen : !vec
  %on_screen = math.sqrt %20 : !vec
  return %on_screen : !vec
}

// From the middle of the picture, in heights of it.
func.func private @offset(%pixel: index, %pixels: index, %rows: index) -> f32 {
  %0 = affine.apply affine_map<(pixel, pixels) -> (2 * pixel + 1 - pixels)>(%pixel, %pixels)
  %1 = arith.addi %rows, %rows : index
  %2 = arith.index_cast %0 : index to i32
  %3 = arith.index_cast %1 : index to i32
  %4 = arith.sitofp %2 : i32 to f32
  %5 = arith.sitofp %3 : i32 to f32
  %6 = arith.divf %4, %5 : f32
  return %6 : f32
}

func.func @main(
    %time: f32 {kernelpad.bind = "time"},
    %x: f32 {kernelpad.bind = "pointer.x"},
    %y: f32 {kernelpad.bind = "pointer.y"},
    %frequency: f32 {kernelpad.default = 9.0, kernelpad.range = [3.0, 14.0]},
    %thickness: f32 {kernelpad.default = 0.002, kernelpad.range = [0.0, 0.06]},
    %rows: index {kernelpad.default = 480, kernelpad.range = [60, 900]})
    -> (!picture {kernelpad.view = "image"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %columns = affine.apply affine_map<(rows) -> (rows * 4 floordiv 3)>(%rows)
  %picture = memref.alloc(%rows, %columns) : !picture

  scf.parallel (%row, %column) = (%c0, %c0) to (%rows, %columns) step (%c1, %c1) {
    // The eye looks at the ball from 3 away.
    %sweep = arith.constant -5.0 : f32
    %tilt = arith.constant 0.9 : f32
    %0 = arith.subf %x, %half : f32
    %bearing = arith.mulf %0, %sweep : f32
    %elevation = arith.mulf %y, %tilt : f32
    %east = math.sin %bearing : f32
    %south = math.cos %bearing : f32
    %west = arith.negf %east : f32
    %rise = math.sin %elevation : f32
    %run = math.cos %elevation : f32
    %sky = arith.constant dense<[0.0, 1.0, 0.0]> : !vec
    %ground = vector.from_elements %east, %zero, %south : !vec
    %right = vector.from_elements %south, %zero, %west : !vec
    %1 = func.call @scaled(%ground, %run) : (!vec, f32) -> !vec
    %back = func.call @along(%1, %sky, %rise) : (!vec, !vec, f32) -> !vec
    %2 = func.call @scaled(%ground, %rise) : (!vec, f32) -> !vec
    %3 = func.call @scaled(%sky, %run) : (!vec, f32) -> !vec
    %down = arith.subf %2, %3 : !vec
    %away = arith.constant 3.0 : f32
    %eye = func.call @scaled(%back, %away) : (!vec, f32) -> !vec

    %across = func.call @offset(%column, %columns, %rows) : (index, index, index) -> f32
    %below = func.call @offset(%row, %rows, %rows) : (index, index, index) -> f32
    %lens = arith.constant -1.1 : f32
    %4 = func.call @scaled(%back, %lens) : (!vec, f32) -> !vec
    %5 = func.call @along(%4, %right, %across) : (!vec, !vec, f32) -> !vec
    %6 = func.call @along(%5, %down, %below) : (!vec, !vec, f32) -> !vec
    %way = func.call @unit(%6) : (!vec) -> !vec

    %drift = arith.mulf %time, %half : f32
    %shape = vector.from_elements %frequency, %thickness, %drift : !vec
    %colour = func.call @colour(%eye, %way, %shape) : (!vec, !vec, !vec) -> !vec
    vector.store %colour, %picture[%row, %column, %c0] : !picture, !vec
  }
  return %picture : !picture
}
