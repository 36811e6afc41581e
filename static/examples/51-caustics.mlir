// Light in a pool
// JAX's own output: jax.grad bends each ray at the water, and a scatter adds up the light below.
//
// Each row of the input is one wave, so another seed gives another pool. Many rays land in one cell,
// and the scatter has to count them all.
//
// group: From JAX
//
// python:
// import jax, jax.numpy as jnp
//
// def height(point, waves):
//     k = jnp.round(9 * waves[:, :2] - 4.5)
//     return jnp.sum(jnp.sin(2 * jnp.pi * (k @ point + waves[:, 2])) / (1 + (k * k).sum(1)))
//
// def caustics(waves):
//     rays = jnp.indices((320, 320), float).reshape(2, -1).T / 320
//     slopes = jax.vmap(jax.grad(height), (0, None))(rays, waves)
//     hits = 160 * (rays + 0.011 * slopes)
//     cells = jnp.floor(hits)[:, None] + jnp.indices((2, 2)).reshape(2, 4).T
//     shares = (1 - abs(hits[:, None] - cells)).prod(2)
//     y, x = cells.astype(int).transpose(2, 0, 1) % 160
//     return jnp.log1p(jnp.zeros((160, 160)).at[y, x].add(shares) / 4)
//
// print(jax.jit(caustics).lower(jnp.zeros((12, 3))).as_text())

module @jit_caustics attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<12x3xf32>) -> (tensor<160x160xf32> {jax.result_info = "result"}) {
    %0 = stablehlo.iota dim = 0 : tensor<320xf32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (tensor<320xf32>) -> tensor<320x320xf32>
    %2 = stablehlo.iota dim = 0 : tensor<320xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [1] : (tensor<320xf32>) -> tensor<320x320xf32>
    %4 = stablehlo.broadcast_in_dim %1, dims = [1, 2] : (tensor<320x320xf32>) -> tensor<1x320x320xf32>
    %5 = stablehlo.broadcast_in_dim %3, dims = [1, 2] : (tensor<320x320xf32>) -> tensor<1x320x320xf32>
    %6 = stablehlo.concatenate %4, %5, dim = 0 : (tensor<1x320x320xf32>, tensor<1x320x320xf32>) -> tensor<2x320x320xf32>
    %7 = stablehlo.reshape %6 : (tensor<2x320x320xf32>) -> tensor<2x102400xf32>
    %8 = stablehlo.transpose %7, dims = [1, 0] : (tensor<2x102400xf32>) -> tensor<102400x2xf32>
    %cst = stablehlo.constant dense<3.200000e+02> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<102400x2xf32>
    %10 = stablehlo.divide %8, %9 : tensor<102400x2xf32>
    %11 = stablehlo.slice %arg0 [0:12, 0:2] : (tensor<12x3xf32>) -> tensor<12x2xf32>
    %cst_0 = stablehlo.constant dense<9.000000e+00> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<12x2xf32>
    %13 = stablehlo.multiply %12, %11 : tensor<12x2xf32>
    %cst_1 = stablehlo.constant dense<4.500000e+00> : tensor<f32>
    %14 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<12x2xf32>
    %15 = stablehlo.subtract %13, %14 : tensor<12x2xf32>
    %16 = call @round(%15) : (tensor<12x2xf32>) -> tensor<12x2xf32>
    %17 = stablehlo.dot_general %16, %10, contracting_dims = [1] x [1], precision = [DEFAULT, DEFAULT] : (tensor<12x2xf32>, tensor<102400x2xf32>) -> tensor<12x102400xf32>
    %18 = stablehlo.slice %arg0 [0:12, 2:3] : (tensor<12x3xf32>) -> tensor<12x1xf32>
    %19 = stablehlo.reshape %18 : (tensor<12x1xf32>) -> tensor<12xf32>
    %20 = stablehlo.transpose %17, dims = [1, 0] : (tensor<12x102400xf32>) -> tensor<102400x12xf32>
    %21 = stablehlo.broadcast_in_dim %19, dims = [1] : (tensor<12xf32>) -> tensor<1x12xf32>
    %22 = stablehlo.broadcast_in_dim %21, dims = [0, 1] : (tensor<1x12xf32>) -> tensor<102400x12xf32>
    %23 = stablehlo.add %20, %22 : tensor<102400x12xf32>
    %cst_2 = stablehlo.constant dense<6.28318548> : tensor<f32>
    %24 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<102400x12xf32>
    %25 = stablehlo.multiply %24, %23 : tensor<102400x12xf32>
    %26 = stablehlo.cosine %25 : tensor<102400x12xf32>
    %27 = stablehlo.multiply %16, %16 : tensor<12x2xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %28 = stablehlo.reduce(%27 init: %cst_3) applies stablehlo.add across dimensions = [1] : (tensor<12x2xf32>, tensor<f32>) -> tensor<12xf32>
    %cst_4 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %29 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<12xf32>
    %30 = stablehlo.add %29, %28 : tensor<12xf32>
    %cst_5 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %31 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<12xf32>
    %32 = stablehlo.divide %31, %30 : tensor<12xf32>
    %33 = stablehlo.broadcast_in_dim %32, dims = [1] : (tensor<12xf32>) -> tensor<1x12xf32>
    %34 = stablehlo.broadcast_in_dim %33, dims = [0, 1] : (tensor<1x12xf32>) -> tensor<102400x12xf32>
    %35 = stablehlo.multiply %34, %26 : tensor<102400x12xf32>
    %cst_6 = stablehlo.constant dense<6.28318548> : tensor<f32>
    %36 = stablehlo.broadcast_in_dim %cst_6, dims = [] : (tensor<f32>) -> tensor<102400x12xf32>
    %37 = stablehlo.multiply %36, %35 : tensor<102400x12xf32>
    %38 = stablehlo.dot_general %37, %16, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<102400x12xf32>, tensor<12x2xf32>) -> tensor<102400x2xf32>
    %cst_7 = stablehlo.constant dense<1.100000e-02> : tensor<f32>
    %39 = stablehlo.broadcast_in_dim %cst_7, dims = [] : (tensor<f32>) -> tensor<102400x2xf32>
    %40 = stablehlo.multiply %39, %38 : tensor<102400x2xf32>
    %41 = stablehlo.add %10, %40 : tensor<102400x2xf32>
    %cst_8 = stablehlo.constant dense<1.600000e+02> : tensor<f32>
    %42 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<102400x2xf32>
    %43 = stablehlo.multiply %42, %41 : tensor<102400x2xf32>
    %44 = stablehlo.floor %43 : tensor<102400x2xf32>
    %45 = stablehlo.broadcast_in_dim %44, dims = [0, 2] : (tensor<102400x2xf32>) -> tensor<102400x1x2xf32>
    %46 = stablehlo.iota dim = 0 : tensor<2xi32>
    %47 = stablehlo.broadcast_in_dim %46, dims = [0] : (tensor<2xi32>) -> tensor<2x2xi32>
    %48 = stablehlo.iota dim = 0 : tensor<2xi32>
    %49 = stablehlo.broadcast_in_dim %48, dims = [1] : (tensor<2xi32>) -> tensor<2x2xi32>
    %50 = stablehlo.broadcast_in_dim %47, dims = [1, 2] : (tensor<2x2xi32>) -> tensor<1x2x2xi32>
    %51 = stablehlo.broadcast_in_dim %49, dims = [1, 2] : (tensor<2x2xi32>) -> tensor<1x2x2xi32>
    %52 = stablehlo.concatenate %50, %51, dim = 0 : (tensor<1x2x2xi32>, tensor<1x2x2xi32>) -> tensor<2x2x2xi32>
    %53 = stablehlo.reshape %52 : (tensor<2x2x2xi32>) -> tensor<2x4xi32>
    %54 = stablehlo.transpose %53, dims = [1, 0] : (tensor<2x4xi32>) -> tensor<4x2xi32>
    %55 = stablehlo.convert %54 : (tensor<4x2xi32>) -> tensor<4x2xf32>
    %56 = stablehlo.broadcast_in_dim %55, dims = [1, 2] : (tensor<4x2xf32>) -> tensor<1x4x2xf32>
    %57 = stablehlo.broadcast_in_dim %45, dims = [0, 1, 2] : (tensor<102400x1x2xf32>) -> tensor<102400x4x2xf32>
    %58 = stablehlo.broadcast_in_dim %56, dims = [0, 1, 2] : (tensor<1x4x2xf32>) -> tensor<102400x4x2xf32>
    %59 = stablehlo.add %57, %58 : tensor<102400x4x2xf32>
    %60 = stablehlo.broadcast_in_dim %43, dims = [0, 2] : (tensor<102400x2xf32>) -> tensor<102400x1x2xf32>
    %61 = stablehlo.broadcast_in_dim %60, dims = [0, 1, 2] : (tensor<102400x1x2xf32>) -> tensor<102400x4x2xf32>
    %62 = stablehlo.subtract %61, %59 : tensor<102400x4x2xf32>
    %63 = stablehlo.abs %62 : tensor<102400x4x2xf32>
    %cst_9 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %64 = stablehlo.broadcast_in_dim %cst_9, dims = [] : (tensor<f32>) -> tensor<102400x4x2xf32>
    %65 = stablehlo.subtract %64, %63 : tensor<102400x4x2xf32>
    %cst_10 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %66 = stablehlo.reduce(%65 init: %cst_10) applies stablehlo.multiply across dimensions = [2] : (tensor<102400x4x2xf32>, tensor<f32>) -> tensor<102400x4xf32>
    %67 = stablehlo.convert %59 : (tensor<102400x4x2xf32>) -> tensor<102400x4x2xi32>
    %68 = stablehlo.transpose %67, dims = [2, 0, 1] : (tensor<102400x4x2xi32>) -> tensor<2x102400x4xi32>
    %c = stablehlo.constant dense<160> : tensor<i32>
    %69 = call @remainder(%68, %c) : (tensor<2x102400x4xi32>, tensor<i32>) -> tensor<2x102400x4xi32>
    %70 = stablehlo.slice %69 [0:1, 0:102400, 0:4] : (tensor<2x102400x4xi32>) -> tensor<1x102400x4xi32>
    %71 = stablehlo.reshape %70 : (tensor<1x102400x4xi32>) -> tensor<102400x4xi32>
    %72 = stablehlo.slice %69 [1:2, 0:102400, 0:4] : (tensor<2x102400x4xi32>) -> tensor<1x102400x4xi32>
    %73 = stablehlo.reshape %72 : (tensor<1x102400x4xi32>) -> tensor<102400x4xi32>
    %cst_11 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %74 = stablehlo.broadcast_in_dim %cst_11, dims = [] : (tensor<f32>) -> tensor<160x160xf32>
    %c_12 = stablehlo.constant dense<0> : tensor<i32>
    %75 = stablehlo.broadcast_in_dim %c_12, dims = [] : (tensor<i32>) -> tensor<102400x4xi32>
    %76 = stablehlo.compare LT, %71, %75, SIGNED : (tensor<102400x4xi32>, tensor<102400x4xi32>) -> tensor<102400x4xi1>
    %c_13 = stablehlo.constant dense<160> : tensor<i32>
    %77 = stablehlo.broadcast_in_dim %c_13, dims = [] : (tensor<i32>) -> tensor<102400x4xi32>
    %78 = stablehlo.add %71, %77 : tensor<102400x4xi32>
    %79 = stablehlo.select %76, %78, %71 : tensor<102400x4xi1>, tensor<102400x4xi32>
    %c_14 = stablehlo.constant dense<0> : tensor<i32>
    %80 = stablehlo.broadcast_in_dim %c_14, dims = [] : (tensor<i32>) -> tensor<102400x4xi32>
    %81 = stablehlo.compare LT, %73, %80, SIGNED : (tensor<102400x4xi32>, tensor<102400x4xi32>) -> tensor<102400x4xi1>
    %c_15 = stablehlo.constant dense<160> : tensor<i32>
    %82 = stablehlo.broadcast_in_dim %c_15, dims = [] : (tensor<i32>) -> tensor<102400x4xi32>
    %83 = stablehlo.add %73, %82 : tensor<102400x4xi32>
    %84 = stablehlo.select %81, %83, %73 : tensor<102400x4xi1>, tensor<102400x4xi32>
    %85 = stablehlo.broadcast_in_dim %79, dims = [0, 1] : (tensor<102400x4xi32>) -> tensor<102400x4x1xi32>
    %86 = stablehlo.broadcast_in_dim %84, dims = [0, 1] : (tensor<102400x4xi32>) -> tensor<102400x4x1xi32>
    %87 = stablehlo.concatenate %85, %86, dim = 2 : (tensor<102400x4x1xi32>, tensor<102400x4x1xi32>) -> tensor<102400x4x2xi32>
    %88 = "stablehlo.scatter"(%74, %87, %66) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [0, 1], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %92 = stablehlo.add %arg1, %arg2 : tensor<f32>
      stablehlo.return %92 : tensor<f32>
    }) : (tensor<160x160xf32>, tensor<102400x4x2xi32>, tensor<102400x4xf32>) -> tensor<160x160xf32>
    %cst_16 = stablehlo.constant dense<4.000000e+00> : tensor<f32>
    %89 = stablehlo.broadcast_in_dim %cst_16, dims = [] : (tensor<f32>) -> tensor<160x160xf32>
    %90 = stablehlo.divide %88, %89 : tensor<160x160xf32>
    %91 = stablehlo.log_plus_one %90 : tensor<160x160xf32>
    return %91 : tensor<160x160xf32>
  }
  func.func private @round(%arg0: tensor<12x2xf32>) -> tensor<12x2xf32> {
    %0 = stablehlo.round_nearest_even %arg0 : tensor<12x2xf32>
    return %0 : tensor<12x2xf32>
  }
  func.func private @remainder(%arg0: tensor<2x102400x4xi32>, %arg1: tensor<i32>) -> tensor<2x102400x4xi32> {
    %0 = stablehlo.convert %arg1 : tensor<i32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.compare EQ, %0, %c, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %2 = call @_where(%1, %c_0, %0) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<i32>) -> tensor<2x102400x4xi32>
    %4 = stablehlo.remainder %arg0, %3 : tensor<2x102400x4xi32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %5 = stablehlo.broadcast_in_dim %c_1, dims = [] : (tensor<i32>) -> tensor<2x102400x4xi32>
    %6 = stablehlo.compare NE, %4, %5, SIGNED : (tensor<2x102400x4xi32>, tensor<2x102400x4xi32>) -> tensor<2x102400x4xi1>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %7 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i32>) -> tensor<2x102400x4xi32>
    %8 = stablehlo.compare LT, %4, %7, SIGNED : (tensor<2x102400x4xi32>, tensor<2x102400x4xi32>) -> tensor<2x102400x4xi1>
    %c_3 = stablehlo.constant dense<0> : tensor<i32>
    %9 = stablehlo.compare LT, %2, %c_3, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %10 = stablehlo.broadcast_in_dim %9, dims = [] : (tensor<i1>) -> tensor<2x102400x4xi1>
    %11 = stablehlo.compare NE, %8, %10, UNSIGNED : (tensor<2x102400x4xi1>, tensor<2x102400x4xi1>) -> tensor<2x102400x4xi1>
    %12 = stablehlo.and %11, %6 : tensor<2x102400x4xi1>
    %13 = stablehlo.broadcast_in_dim %2, dims = [] : (tensor<i32>) -> tensor<2x102400x4xi32>
    %14 = stablehlo.add %4, %13 : tensor<2x102400x4xi32>
    %15 = stablehlo.select %12, %14, %4 : tensor<2x102400x4xi1>, tensor<2x102400x4xi32>
    return %15 : tensor<2x102400x4xi32>
  }
  func.func private @_where(%arg0: tensor<i1>, %arg1: tensor<i32>, %arg2: tensor<i32>) -> tensor<i32> {
    %0 = stablehlo.select %arg0, %arg1, %arg2 : tensor<i1>, tensor<i32>
    return %0 : tensor<i32>
  }
}
