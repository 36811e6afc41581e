// The sample
// ops: arith.mulf 1
func.func @main(%a: memref<8xf32>, %b: memref<8xf32>, %out: memref<8xf32>) {
  %quarter = arith.constant 0.25 : f32
  %low = arith.constant 0.0 : f32
  %high = arith.constant 6.0 : f32
  affine.for %i = 0 to 8 {
    %x = memref.load %a[%i] : memref<8xf32>
    %y = memref.load %b[%i] : memref<8xf32>
    %blend = shade.mix %x, %y, %quarter : f32
    %kept = shade.clamp %blend, %low, %high : f32
    memref.store %kept, %out[%i] : memref<8xf32>
  }
  return
}
// means:
func.func @main(%a: memref<8xf32>, %b: memref<8xf32>, %out: memref<8xf32>) {
  %quarter = arith.constant 0.25 : f32
  %low = arith.constant 0.0 : f32
  %high = arith.constant 6.0 : f32
  affine.for %i = 0 to 8 {
    %x = memref.load %a[%i] : memref<8xf32>
    %y = memref.load %b[%i] : memref<8xf32>
    %blend_gap = arith.subf %y, %x : f32
    %blend_part = arith.mulf %blend_gap, %quarter : f32
    %blend = arith.addf %x, %blend_part : f32
    %kept_raised = arith.maximumf %blend, %low : f32
    %kept = arith.minimumf %kept_raised, %high : f32
    memref.store %kept, %out[%i] : memref<8xf32>
  }
  return
}
// -----
// A mix of mixes
// ops: arith.mulf 3
func.func @main(%p: f32, %q: f32, %r: f32, %t: f32) -> f32 {
  %first = shade.mix %p, %q, %t : f32
  %second = shade.mix %q, %r, %t : f32
  %curve = shade.mix %first, %second, %t : f32
  return %curve : f32
}
// means:
func.func @main(%p: f32, %q: f32, %r: f32, %t: f32) -> f32 {
  %first_gap = arith.subf %q, %p : f32
  %first_part = arith.mulf %first_gap, %t : f32
  %first = arith.addf %p, %first_part : f32
  %second_gap = arith.subf %r, %q : f32
  %second_part = arith.mulf %second_gap, %t : f32
  %second = arith.addf %q, %second_part : f32
  %curve_gap = arith.subf %second, %first : f32
  %curve_part = arith.mulf %curve_gap, %t : f32
  %curve = arith.addf %first, %curve_part : f32
  return %curve : f32
}
// -----
// Another type
// ops: arith.mulf 1
func.func @main(%a: f64, %b: f64, %t: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %most = arith.constant 0.75 : f64
  %share = shade.clamp %t, %zero, %most : f64
  %blend = shade.mix %a, %b, %share : f64
  return %blend : f64
}
// means:
func.func @main(%a: f64, %b: f64, %t: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %most = arith.constant 0.75 : f64
  %share_raised = arith.maximumf %t, %zero : f64
  %share = arith.minimumf %share_raised, %most : f64
  %blend_gap = arith.subf %b, %a : f64
  %blend_part = arith.mulf %blend_gap, %share : f64
  %blend = arith.addf %a, %blend_part : f64
  return %blend : f64
}
// -----
// In a second function
// ops: arith.mulf 1
func.func private @smooth(%old: f32, %new: f32, %rate: f32) -> f32 {
  %blend = shade.mix %old, %new, %rate : f32
  return %blend : f32
}

func.func @main(%a: memref<6xf32>, %start: f32) -> f32 {
  %rate = arith.constant 0.125 : f32
  %level = affine.for %i = 0 to 6 iter_args(%old = %start) -> f32 {
    %x = memref.load %a[%i] : memref<6xf32>
    %new = func.call @smooth(%old, %x, %rate) : (f32, f32, f32) -> f32
    affine.yield %new : f32
  }
  return %level : f32
}
// means:
func.func private @smooth(%old: f32, %new: f32, %rate: f32) -> f32 {
  %blend_gap = arith.subf %new, %old : f32
  %blend_part = arith.mulf %blend_gap, %rate : f32
  %blend = arith.addf %old, %blend_part : f32
  return %blend : f32
}

func.func @main(%a: memref<6xf32>, %start: f32) -> f32 {
  %rate = arith.constant 0.125 : f32
  %level = affine.for %i = 0 to 6 iter_args(%old = %start) -> f32 {
    %x = memref.load %a[%i] : memref<6xf32>
    %new = func.call @smooth(%old, %x, %rate) : (f32, f32, f32) -> f32
    affine.yield %new : f32
  }
  return %level : f32
}
