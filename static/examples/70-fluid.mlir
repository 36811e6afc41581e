// Ink in water
// Three spoons stir ink into a tank of water. Drag across it to add a fourth.
//
// The water carries its ink and its own spin along, and the spin alone says how it flows. That
// takes Poisson's equation, which four matrix products solve: two to split the spin into sine
// waves, and two to add them up again. The result is bound to `%tank`, so each call goes on from
// the last.
//
// group: Demos
// picture: after 16 calls with %pace = 4

// A cell holds red, green and blue ink, and spin.
!tank = tensor<288x384x4xf32>
!cell = vector<4xf32>
!grid = tensor<288x384xf32>
!waves = tensor<36x48xf32>
// A spoon has an x and a y, and a push along each.
!spoon = vector<4xf32>

func.func private @float(%n: index) -> f32 {
  %0 = arith.index_cast %n : index to i32
  %1 = arith.sitofp %0 : i32 to f32
  return %1 : f32
}

func.func private @mix(%from: !cell, %to: !cell, %share: f32) -> !cell {
  %gap = arith.subf %to, %from : !cell
  %0 = vector.broadcast %share : f32 to !cell
  %mixed = vector.fma %0, %gap, %from : !cell
  return %mixed : !cell
}

// The radians per cell of a sine wave that fits between two walls.
func.func private @pitch(%wave: index, %cells: f32) -> f32 {
  %pi = arith.constant 3.14159265 : f32
  %0 = func.call @float(%wave) : (index) -> f32
  %1 = math.fma %0, %pi, %pi : f32
  %2 = arith.divf %1, %cells : f32
  return %2 : f32
}

func.func private @sine(%wave: index, %cell: index, %cells: f32) -> f32 {
  %pitch = func.call @pitch(%wave, %cells) : (index, f32) -> f32
  %0 = func.call @float(%cell) : (index) -> f32
  %1 = arith.mulf %0, %pitch : f32
  %2 = math.sin %1 : f32
  return %2 : f32
}

// The water flows along the contours of this, so it never piles up or passes a wall.
func.func private @stream(%spin: !grid) -> !grid {
  %height = arith.constant 287.0 : f32
  %width = arith.constant 383.0 : f32
  %down = tensor.generate {
    ^bb0(%row: index, %wave: index):
      %0 = func.call @sine(%wave, %row, %height) : (index, index, f32) -> f32
      tensor.yield %0 : f32
  } : tensor<288x36xf32>
  %across = tensor.generate {
    ^bb0(%wave: index, %column: index):
      %0 = func.call @sine(%wave, %column, %width) : (index, index, f32) -> f32
      tensor.yield %0 : f32
  } : tensor<48x384xf32>
  // To undo a Laplacian, divide each wave by its pitch squared.
  %divisors = tensor.generate {
    ^bb0(%j: index, %i: index):
      %quarter_of_area = arith.constant 27480.25 : f32
      %0 = func.call @pitch(%j, %height) : (index, f32) -> f32
      %1 = func.call @pitch(%i, %width) : (index, f32) -> f32
      %2 = arith.mulf %0, %0 : f32
      %3 = math.fma %1, %1, %2 : f32
      %4 = arith.mulf %3, %quarter_of_area : f32
      tensor.yield %4 : f32
  } : !waves

  %no_strips = arith.constant dense<0.0> : tensor<36x384xf32>
  %no_waves = arith.constant dense<0.0> : !waves
  %still = arith.constant dense<0.0> : !grid
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>,
                                      affine_map<(m, n, k) -> (m, n)>]
      ins(%down, %spin : tensor<288x36xf32>, !grid)
      outs(%no_strips : tensor<36x384xf32>) -> tensor<36x384xf32>
  %1 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>]
      ins(%0, %across : tensor<36x384xf32>, tensor<48x384xf32>) outs(%no_waves : !waves) -> !waves
  %waves = arith.divf %1, %divisors : !waves
  %2 = linalg.matmul ins(%waves, %across : !waves, tensor<48x384xf32>)
      outs(%no_strips : tensor<36x384xf32>) -> tensor<36x384xf32>
  %stream = linalg.matmul ins(%down, %2 : tensor<288x36xf32>, tensor<36x384xf32>)
      outs(%still : !grid) -> !grid
  return %stream : !grid
}

// The cells on either side of a place, and how far it is from the first to the second.
func.func private @between(%place: f32, %last: f32) -> (index, index, f32) {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %0 = arith.maxnumf %place, %zero : f32
  %inside = arith.minnumf %0, %last : f32
  %whole = math.floor %inside : f32
  %share = arith.subf %inside, %whole : f32
  %1 = arith.fptosi %whole : f32 to i32
  %first = arith.index_cast %1 : i32 to index
  %second = arith.addi %first, %c1 : index
  return %first, %second, %share : index, index, f32
}

func.func private @sample(%tank: !tank, %y: f32, %x: f32) -> !cell {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %last_y = arith.constant 286.99 : f32
  %last_x = arith.constant 382.99 : f32
  %top, %bottom, %down = func.call @between(%y, %last_y) : (f32, f32) -> (index, index, f32)
  %left, %right, %across = func.call @between(%x, %last_x) : (f32, f32) -> (index, index, f32)
  %0 = vector.transfer_read %tank[%top, %left, %c0], %zero {in_bounds = [true]} : !tank, !cell
  %1 = vector.transfer_read %tank[%top, %right, %c0], %zero {in_bounds = [true]} : !tank, !cell
  %2 = vector.transfer_read %tank[%bottom, %left, %c0], %zero {in_bounds = [true]} : !tank, !cell
  %3 = vector.transfer_read %tank[%bottom, %right, %c0], %zero {in_bounds = [true]} : !tank, !cell
  %above = func.call @mix(%0, %1, %across) : (!cell, !cell, f32) -> !cell
  %below = func.call @mix(%2, %3, %across) : (!cell, !cell, f32) -> !cell
  %cell = func.call @mix(%above, %below, %down) : (!cell, !cell, f32) -> !cell
  return %cell : !cell
}

// Its place is two sines, and it pushes the way that it moves, which is a quarter turn ahead.
func.func private @swing(%frame: index, %rates: !spoon) -> !spoon {
  %head_start = arith.constant 900.0 : f32
  %ahead = arith.constant dense<[0.0, 0.0, 1.5708, 1.5708]> : !spoon
  %reach = arith.constant dense<[140.0, 100.0, 0.08, 0.08]> : !spoon
  %middle = arith.constant dense<[192.0, 144.0, 0.0, 0.0]> : !spoon
  %0 = func.call @float(%frame) : (index) -> f32
  %1 = arith.addf %0, %head_start : f32
  %now = vector.broadcast %1 : f32 to !spoon
  %angles = vector.fma %now, %rates, %ahead : !spoon
  %2 = math.sin %angles : !spoon
  %spoon = vector.fma %2, %reach, %middle : !spoon
  return %spoon : !spoon
}

// A spoon leaves its ink, and spins the water one way on its left and the other on its right.
func.func private @stir(%cell: !cell, %y: f32, %x: f32, %spoon: !spoon, %ink: !cell) -> !cell {
  %narrowness = arith.constant -0.011 : f32
  %spoon_x, %spoon_y, %push_x, %push_y = vector.to_elements %spoon : !spoon
  %dx = arith.subf %x, %spoon_x : f32
  %dy = arith.subf %y, %spoon_y : f32
  %0 = arith.mulf %dx, %dx : f32
  %1 = math.fma %dy, %dy, %0 : f32
  %2 = arith.mulf %1, %narrowness : f32
  %touch = math.exp %2 : f32
  %3 = arith.mulf %dy, %push_x : f32
  %4 = arith.mulf %dx, %push_y : f32
  %5 = arith.subf %3, %4 : f32
  %spin = math.tanh %5 : f32
  %left_behind = vector.insert %spin, %ink[3] : f32 into !cell
  %stirred = func.call @mix(%cell, %left_behind, %touch) : (!cell, !cell, f32) -> !cell
  return %stirred : !cell
}

// Bands of ink, and a few whirls to marble them.
func.func private @start(%y: f32, %x: f32) -> !cell {
  %along_y = arith.constant dense<[0.052, 0.052, 0.052, 0.031]> : !cell
  %along_x = arith.constant dense<[0.02, 0.02, 0.02, 0.013]> : !cell
  %phases = arith.constant dense<[0.0, 1.2, 0.9, 0.6]> : !cell
  %heights = arith.constant dense<[0.42, 0.36, 0.36, 0.35]> : !cell
  %middles = arith.constant dense<[0.33, 0.28, 0.52, 0.0]> : !cell
  %whirls = arith.constant 0.034 : f32
  %ys = vector.broadcast %y : f32 to !cell
  %xs = vector.broadcast %x : f32 to !cell
  %0 = vector.fma %ys, %along_y, %phases : !cell
  %1 = vector.fma %xs, %along_x, %0 : !cell
  %bands = math.sin %1 : !cell
  %2 = arith.mulf %x, %whirls : f32
  %3 = math.sin %2 : f32
  %4 = vector.extract %heights[3] : f32 from !cell
  %5 = arith.mulf %3, %4 : f32
  %6 = vector.insert %5, %heights[3] : f32 into !cell
  %cell = vector.fma %bands, %6, %middles : !cell
  return %cell : !cell
}

func.func @main(
    %tank: !tank {kernelpad.bind = "result1", kernelpad.default = "zeros"},
    %frame: index {kernelpad.bind = "frame"},
    %pointer_x: f32 {kernelpad.bind = "pointer.x"},
    %pointer_y: f32 {kernelpad.bind = "pointer.y"},
    %pointer_dx: f32 {kernelpad.bind = "pointer.dx"},
    %pointer_dy: f32 {kernelpad.bind = "pointer.dy"},
    %is_down: i1 {kernelpad.bind = "pointer.down"},
    %pace: f32 {kernelpad.default = 1.0, kernelpad.range = [0.2, 4.0]},
    %fading: f32 {kernelpad.default = 0.003, kernelpad.range = [0.0, 0.02]})
    -> (tensor<288x384x3xf32> {kernelpad.view = "image"}, !tank) {
  %c0 = arith.constant 0 : index
  %clear = arith.constant dense<[0.02, 0.02, 0.14, 0.0]> : !cell
  %is_start = arith.cmpi eq, %frame, %c0 : index

  %rates_1 = arith.constant dense<[0.011, 0.017, 0.011, 0.017]> : !spoon
  %rates_2 = arith.constant dense<[0.014, 0.009, 0.014, 0.009]> : !spoon
  %rates_3 = arith.constant dense<[0.008, 0.013, 0.008, 0.013]> : !spoon
  %first = call @swing(%frame, %rates_1) : (index, !spoon) -> !spoon
  %second = call @swing(%frame, %rates_2) : (index, !spoon) -> !spoon
  %third = call @swing(%frame, %rates_3) : (index, !spoon) -> !spoon
  %to_cells = arith.constant dense<[384.0, 288.0, 12.0, 9.0]> : !spoon
  %pointer = vector.from_elements %pointer_x, %pointer_y, %pointer_dx, %pointer_dy : !spoon
  %yours = arith.mulf %pointer, %to_cells : !spoon

  %spin = tensor.extract_slice %tank[0, 0, 3] [288, 384, 1] [1, 1, 1] : !tank to !grid
  %stream = call @stream(%spin) : (!grid) -> !grid

  %next = scf.forall (%row, %column) in (288, 384) shared_outs(%out = %tank) -> (!tank) {
    // Each cell takes what lay upstream of it. No step is too long for that.
    %up = affine.max affine_map<(y) -> (y - 1, 0)>(%row)
    %down = affine.min affine_map<(y) -> (y + 1, 287)>(%row)
    %left = affine.max affine_map<(x) -> (x - 1, 0)>(%column)
    %right = affine.min affine_map<(x) -> (x + 1, 383)>(%column)
    %north = tensor.extract %stream[%up, %column] : !grid
    %south = tensor.extract %stream[%down, %column] : !grid
    %west = tensor.extract %stream[%row, %left] : !grid
    %east = tensor.extract %stream[%row, %right] : !grid
    %u = arith.subf %north, %south : f32
    %v = arith.subf %east, %west : f32
    %minus_a_fifth = arith.constant -0.2 : f32
    %back = arith.mulf %pace, %minus_a_fifth : f32
    %y = func.call @float(%row) : (index) -> f32
    %x = func.call @float(%column) : (index) -> f32
    %from_y = math.fma %v, %back, %y : f32
    %from_x = math.fma %u, %back, %x : f32
    %carried = func.call @sample(%tank, %from_y, %from_x) : (!tank, f32, f32) -> !cell
    %faded = func.call @mix(%carried, %clear, %fading) : (!cell, !cell, f32) -> !cell

    %rose = arith.constant dense<[1.2, 0.1, 0.4, 0.0]> : !cell
    %azure = arith.constant dense<[0.0, 0.75, 1.2, 0.0]> : !cell
    %gold = arith.constant dense<[1.4, 0.75, 0.15, 0.0]> : !cell
    %milk = arith.constant dense<[1.0, 1.1, 1.05, 0.0]> : !cell
    %a = func.call @stir(%faded, %y, %x, %first, %rose) : (!cell, f32, f32, !spoon, !cell) -> !cell
    %b = func.call @stir(%a, %y, %x, %second, %azure) : (!cell, f32, f32, !spoon, !cell) -> !cell
    %c = func.call @stir(%b, %y, %x, %third, %gold) : (!cell, f32, f32, !spoon, !cell) -> !cell
    %d = func.call @stir(%c, %y, %x, %yours, %milk) : (!cell, f32, f32, !spoon, !cell) -> !cell
    %new = scf.if %is_start -> (!cell) {
      %marbled = func.call @start(%y, %x) : (f32, f32) -> !cell
      scf.yield %marbled : !cell
    } else {
      %later = arith.select %is_down, %d, %c : !cell
      scf.yield %later : !cell
    }

    %empty = tensor.empty() : tensor<4xf32>
    %values = vector.transfer_write %new, %empty[%c0] : !cell, tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %values into %out[%row, %column, 0] [1, 1, 4] [1, 1, 1]
          : tensor<4xf32> into !tank
    }
  }
  %picture = tensor.extract_slice %next[0, 0, 0] [288, 384, 3] [1, 1, 1] : !tank to tensor<288x384x3xf32>
  return %picture, %next : tensor<288x384x3xf32>, !tank
}
