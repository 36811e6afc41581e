// Newton's fractal
// JAX's own output: how many steps Newton's method takes to a cube root of 1, from each point.
//
// `jax.lax.fori_loop` becomes a `stablehlo.while`, which the host runs. The complex arithmetic of
// its body becomes kernels on pairs of floats.
//
// group: From JAX
//
// python:
// import jax, jax.numpy as jnp
//
// def newton():
//     def step(_, state):
//         z, steps = state
//         miss = z**3 - 1
//         return z - miss / (3 * z**2), steps + (abs(miss) > 0.01)
//
//     side = jnp.linspace(-1.5, 1.5, 256)
//     start = jax.lax.complex(*jnp.meshgrid(side, side)), jnp.zeros((256, 256), int)
//     return jax.lax.fori_loop(0, 20, step, start)[1]
//
// print(jax.jit(newton).lower().as_text())

module @jit_newton attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main() -> (tensor<256x256xi32> {jax.result_info = "result"}) {
    %cst = stablehlo.constant dense<-1.500000e+00> : tensor<f32>
    %cst_0 = stablehlo.constant dense<1.500000e+00> : tensor<f32>
    %0 = call @_linspace(%cst, %cst_0) : (tensor<f32>, tensor<f32>) -> tensor<256xf32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (tensor<256xf32>) -> tensor<256x256xf32>
    %2 = stablehlo.broadcast_in_dim %0, dims = [1] : (tensor<256xf32>) -> tensor<256x256xf32>
    %3 = stablehlo.complex %2, %1 : tensor<256x256xcomplex<f32>>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %4 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<256x256xi32>
    %c_1 = stablehlo.constant dense<0> : tensor<i32>
    %5:3 = stablehlo.while(%iterArg = %c_1, %iterArg_2 = %3, %iterArg_3 = %4) : tensor<i32>, tensor<256x256xcomplex<f32>>, tensor<256x256xi32>
    cond {
      %c_4 = stablehlo.constant dense<20> : tensor<i32>
      %6 = stablehlo.compare LT, %iterArg, %c_4, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %6 : tensor<i1>
    } do {
      %6:2 = func.call @closed_call(%iterArg_2, %iterArg_3) : (tensor<256x256xcomplex<f32>>, tensor<256x256xi32>) -> (tensor<256x256xcomplex<f32>>, tensor<256x256xi32>)
      %c_4 = stablehlo.constant dense<1> : tensor<i32>
      %7 = stablehlo.add %iterArg, %c_4 : tensor<i32>
      stablehlo.return %7, %6#0, %6#1 : tensor<i32>, tensor<256x256xcomplex<f32>>, tensor<256x256xi32>
    }
    return %5#2 : tensor<256x256xi32>
  }
  func.func private @_linspace(%arg0: tensor<f32>, %arg1: tensor<f32>) -> tensor<256xf32> {
    %0 = stablehlo.convert %arg0 : tensor<f32>
    %1 = stablehlo.convert %arg1 : tensor<f32>
    %2 = stablehlo.iota dim = 0 : tensor<255xf32>
    %cst = stablehlo.constant dense<2.550000e+02> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<255xf32>
    %4 = stablehlo.divide %2, %3 : tensor<255xf32>
    %5 = stablehlo.reshape %0 : (tensor<f32>) -> tensor<1xf32>
    %cst_0 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %6 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<255xf32>
    %7 = stablehlo.subtract %6, %4 : tensor<255xf32>
    %8 = stablehlo.broadcast_in_dim %5, dims = [0] : (tensor<1xf32>) -> tensor<255xf32>
    %9 = stablehlo.multiply %8, %7 : tensor<255xf32>
    %10 = stablehlo.reshape %1 : (tensor<f32>) -> tensor<1xf32>
    %11 = stablehlo.broadcast_in_dim %10, dims = [0] : (tensor<1xf32>) -> tensor<255xf32>
    %12 = stablehlo.multiply %11, %4 : tensor<255xf32>
    %13 = stablehlo.add %9, %12 : tensor<255xf32>
    %14 = stablehlo.broadcast_in_dim %1, dims = [] : (tensor<f32>) -> tensor<1xf32>
    %15 = stablehlo.concatenate %13, %14, dim = 0 : (tensor<255xf32>, tensor<1xf32>) -> tensor<256xf32>
    return %15 : tensor<256xf32>
  }
  func.func private @closed_call(%arg0: tensor<256x256xcomplex<f32>>, %arg1: tensor<256x256xi32>) -> (tensor<256x256xcomplex<f32>>, tensor<256x256xi32>) {
    %0 = stablehlo.multiply %arg0, %arg0 : tensor<256x256xcomplex<f32>>
    %1 = stablehlo.multiply %0, %arg0 : tensor<256x256xcomplex<f32>>
    %cst = stablehlo.constant dense<(1.000000e+00,0.000000e+00)> : tensor<complex<f32>>
    %2 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<complex<f32>>) -> tensor<256x256xcomplex<f32>>
    %3 = stablehlo.subtract %1, %2 : tensor<256x256xcomplex<f32>>
    %4 = stablehlo.multiply %arg0, %arg0 : tensor<256x256xcomplex<f32>>
    %cst_0 = stablehlo.constant dense<(3.000000e+00,0.000000e+00)> : tensor<complex<f32>>
    %5 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<complex<f32>>) -> tensor<256x256xcomplex<f32>>
    %6 = stablehlo.multiply %5, %4 : tensor<256x256xcomplex<f32>>
    %7 = stablehlo.divide %3, %6 : tensor<256x256xcomplex<f32>>
    %8 = stablehlo.subtract %arg0, %7 : tensor<256x256xcomplex<f32>>
    %9 = stablehlo.abs %3 : (tensor<256x256xcomplex<f32>>) -> tensor<256x256xf32>
    %cst_1 = stablehlo.constant dense<0.00999999977> : tensor<f32>
    %10 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<256x256xf32>
    %11 = stablehlo.compare GT, %9, %10, FLOAT : (tensor<256x256xf32>, tensor<256x256xf32>) -> tensor<256x256xi1>
    %12 = stablehlo.convert %11 : (tensor<256x256xi1>) -> tensor<256x256xi32>
    %13 = stablehlo.add %arg1, %12 : tensor<256x256xi32>
    return %8, %13 : tensor<256x256xcomplex<f32>>, tensor<256x256xi32>
  }
}
