// Weather map
// Winds curl warm and cold air into fronts. Hold the pointer down to make a storm.
//
// The pressure is a jet stream and twelve Rossby waves, each drifting at its own speed. On a turning
// planet the wind blows along the lines of equal pressure, and not across them. It carries the air,
// while the sun warms the south again and the north cools. Another seed gives another week.
//
// group: Demos
// picture: after 50 calls with %storms = 1.2

// North is up, and the map wraps round from east to west.
!map = tensor<240x384xf32>
!waves = tensor<12x3xf32>
#cell = affine_map<(y, x) -> (y, x)>

func.func private @float(%n: index) -> f32 {
  %0 = arith.index_cast %n : index to i32
  %1 = arith.sitofp %0 : i32 to f32
  return %1 : f32
}

func.func private @mix(%from: f32, %to: f32, %share: f32) -> f32 {
  %gap = arith.subf %to, %from : f32
  %mixed = math.fma %share, %gap, %from : f32
  return %mixed : f32
}

// From three random numbers, a wave's radians per cell to the east and the south, and its phase.
// A whole number of half waves fits each way, so no wind leaves by the top or the bottom.
func.func private @wave(%waves: !waves, %wave: index) -> (f32, f32, f32) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %most = arith.constant dense<[5.0, 4.0, 360.0]> : vector<3xf32>
  %units = arith.constant dense<[0.01636246, 0.01314474, 0.01745329]> : vector<3xf32>
  %luck = vector.transfer_read %waves[%wave, %c0], %zero : !waves, vector<3xf32>
  %0 = arith.mulf %luck, %most : vector<3xf32>
  %1 = math.floor %0 : vector<3xf32>
  %2 = vector.fma %1, %units, %units : vector<3xf32>
  %east, %south, %phase = vector.to_elements %2 : vector<3xf32>
  return %east, %south, %phase : f32, f32, f32
}

// Each wave is a column times a row, so their sum is a matrix product.
func.func private @highs_and_lows(%waves: !waves, %hour: f32, %jet: f32, %storms: f32) -> !map {
  %columns = tensor.generate {
    ^bb0(%row: index, %wave: index):
      %k:3 = func.call @wave(%waves, %wave) : (!waves, index) -> (f32, f32, f32)
      %y = func.call @float(%row) : (index) -> f32
      %0 = arith.mulf %y, %k#1 : f32
      %1 = math.sin %0 : f32
      tensor.yield %1 : f32
  } : tensor<240x12xf32>
  %rows = tensor.generate {
    ^bb0(%wave: index, %column: index):
      %k:3 = func.call @wave(%waves, %wave) : (!waves, index) -> (f32, f32, f32)
      %0 = arith.mulf %k#0, %k#0 : f32
      %squared = math.fma %k#1, %k#1, %0 : f32
      // Rossby's rule: the longer the wave, the more it drifts westwards against the air.
      %beta = arith.constant 4.0e-4 : f32
      %carried = arith.constant -0.3 : f32
      %1 = arith.divf %beta, %squared : f32
      %westwards = arith.addf %1, %carried : f32
      %x = func.call @float(%column) : (index) -> f32
      %2 = math.fma %westwards, %hour, %x : f32
      %3 = math.fma %2, %k#0, %k#2 : f32
      %4 = math.sin %3 : f32
      %5 = math.rsqrt %squared : f32
      %height = arith.mulf %5, %storms : f32
      %6 = arith.mulf %4, %height : f32
      tensor.yield %6 : f32
  } : tensor<12x384xf32>
  %slope = tensor.generate {
    ^bb0(%row: index, %column: index):
      %y = func.call @float(%row) : (index) -> f32
      %0 = arith.mulf %y, %jet : f32
      tensor.yield %0 : f32
  } : !map
  %pressure = linalg.matmul ins(%columns, %rows : tensor<240x12xf32>, tensor<12x384xf32>)
      outs(%slope : !map) -> !map
  return %pressure : !map
}

// Between the four cells round a place.
func.func private @sample(%map: !map, %y: f32, %x: f32) -> f32 {
  %north_edge = arith.constant 0.0 : f32
  %south_edge = arith.constant 238.99 : f32
  %inside = math.clampf %y to [%north_edge, %south_edge] : f32
  %whole_y = math.floor %inside : f32
  %whole_x = math.floor %x : f32
  %down = arith.subf %inside, %whole_y : f32
  %across = arith.subf %x, %whole_x : f32
  %0 = arith.fptosi %whole_y : f32 to i32
  %1 = arith.fptosi %whole_x : f32 to i32
  %top = arith.index_cast %0 : i32 to index
  %column = arith.index_cast %1 : i32 to index
  %bottom = affine.apply affine_map<(y) -> (y + 1)>(%top)
  %left = affine.apply affine_map<(x) -> (x mod 384)>(%column)
  %right = affine.apply affine_map<(x) -> ((x + 1) mod 384)>(%column)
  %2 = tensor.extract %map[%top, %left] : !map
  %3 = tensor.extract %map[%top, %right] : !map
  %4 = tensor.extract %map[%bottom, %left] : !map
  %5 = tensor.extract %map[%bottom, %right] : !map
  %above = func.call @mix(%2, %3, %across) : (f32, f32, f32) -> f32
  %below = func.call @mix(%4, %5, %across) : (f32, f32, f32) -> f32
  %value = func.call @mix(%above, %below, %down) : (f32, f32, f32) -> f32
  return %value : f32
}

func.func @main(
    %warmth: !map {kernelpad.bind = "result0", kernelpad.default = "zeros"},
    %hour: f32 {kernelpad.bind = "frame"},
    %waves: !waves {kernelpad.default = "noise"},
    %pointer_x: f32 {kernelpad.bind = "pointer.x"},
    %pointer_y: f32 {kernelpad.bind = "pointer.y"},
    %is_down: i1 {kernelpad.bind = "pointer.down"},
    %jet: f32 {kernelpad.default = 0.3, kernelpad.range = [0.0, 1.5]},
    %storms: f32 {kernelpad.default = 0.6, kernelpad.range = [0.0, 1.5]},
    %sun: f32 {kernelpad.default = 0.004, kernelpad.range = [0.0, 0.03]})
    -> (!map {kernelpad.view = "diverging", kernelpad.range = [-26.0, 26.0]},
        !map {kernelpad.view = "arrows"}, !map {kernelpad.view = "arrows"}) {
  %zero = arith.constant 0.0 : f32
  %deepest = arith.constant -130.0 : f32
  %depth = arith.select %is_down, %deepest, %zero : f32
  %is_start = arith.cmpf oeq, %hour, %zero : f32
  %background = call @highs_and_lows(%waves, %hour, %jet, %storms) : (!waves, f32, f32, f32) -> !map

  %pressure = tensor.generate {
    ^bb0(%row: index, %column: index):
      %minus_width = arith.constant -384.0 : f32
      %minus_height = arith.constant -240.0 : f32
      %narrowness = arith.constant -0.0012 : f32
      %y = func.call @float(%row) : (index) -> f32
      %x = func.call @float(%column) : (index) -> f32
      %dy = math.fma %pointer_y, %minus_height, %y : f32
      %dx = math.fma %pointer_x, %minus_width, %x : f32
      %0 = arith.mulf %dy, %dy : f32
      %1 = math.fma %dx, %dx, %0 : f32
      %2 = arith.mulf %1, %narrowness : f32
      %your_storm = math.exp %2 : f32
      %3 = tensor.extract %background[%row, %column] : !map
      %4 = math.fma %depth, %your_storm, %3 : f32
      tensor.yield %4 : f32
  } : !map

  %empty = tensor.empty() : !map
  %new_warmth, %eastward, %southward = linalg.generic {
      indexing_maps = [#cell, #cell, #cell], iterator_types = ["parallel", "parallel"]}
      outs(%empty, %empty, %empty : !map, !map, !map) {
    ^bb0(%unused_0: f32, %unused_1: f32, %unused_2: f32):
      // The wind keeps low pressure on its left.
      %row = linalg.index 0 : index
      %column = linalg.index 1 : index
      %top = affine.min affine_map<(y) -> (y, 238)>(%row)
      %left = affine.min affine_map<(x) -> (x, 382)>(%column)
      %bottom = affine.apply affine_map<(y) -> (y + 1)>(%top)
      %right = affine.apply affine_map<(x) -> (x + 1)>(%left)
      %north = tensor.extract %pressure[%top, %column] : !map
      %south = tensor.extract %pressure[%bottom, %column] : !map
      %west = tensor.extract %pressure[%row, %left] : !map
      %east = tensor.extract %pressure[%row, %right] : !map
      %u = arith.subf %south, %north : f32
      %v = arith.subf %west, %east : f32

      // Each cell takes the air that lay upwind of it.
      %y = func.call @float(%row) : (index) -> f32
      %x = func.call @float(%column) : (index) -> f32
      %from_y = arith.subf %y, %v : f32
      %from_x = arith.subf %x, %u : f32
      %carried = func.call @sample(%warmth, %from_y, %from_x) : (!map, f32, f32) -> f32

      // The sun would have it from -24 degrees in the north to 24 in the south.
      %per_row = arith.constant 0.2 : f32
      %coldest = arith.constant -24.0 : f32
      %climate = math.fma %y, %per_row, %coldest : f32
      %later = func.call @mix(%carried, %climate, %sun) : (f32, f32, f32) -> f32
      %new = arith.select %is_start, %climate, %later : f32
      linalg.yield %new, %u, %v : f32, f32, f32
  } -> (!map, !map, !map)
  return %new_warmth, %eastward, %southward : !map, !map, !map
}
