// A kernel with a complex argument and shared array, and atomics and a reduction that wrap at i5.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @turn(%by: complex<f32>, %points: memref<4xcomplex<f32>>, %counts: memref<3xi5>)
        workgroup(%tile: memref<4xcomplex<f32>, #gpu.address_space<workgroup>>) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %t = gpu.thread_id x
      %z = memref.load %points[%t] : memref<4xcomplex<f32>>
      %turned = complex.div %z, %by : complex<f32>
      memref.store %turned, %tile[%t] : memref<4xcomplex<f32>, #gpu.address_space<workgroup>>
      gpu.barrier
      %mirror = arith.subi %c3, %t : index
      %other = memref.load %tile[%mirror] : memref<4xcomplex<f32>, #gpu.address_space<workgroup>>
      memref.store %other, %points[%t] : memref<4xcomplex<f32>>

      %seven = arith.constant 7 : i5
      %small = arith.index_cast %t : index to i5
      %below = arith.subi %small, %seven : i5
      %a = memref.atomic_rmw addi %seven, %counts[%c0] : (i5, memref<3xi5>) -> i5
      %b = memref.atomic_rmw maxu %below, %counts[%c1] : (i5, memref<3xi5>) -> i5
      %total = gpu.all_reduce add %below uniform {} : (i5) -> i5
      %c = memref.atomic_rmw maxs %total, %counts[%c2] : (i5, memref<3xi5>) -> i5
      gpu.return
    }
  }

  func.func private @printMemrefC32(memref<*xcomplex<f32>>)
  memref.global "private" @points : memref<4xcomplex<f32>> =
      dense<[(1.0, 2.0), (3.0, 4.0), (5.0, 6.0), (7.0, 8.0)]>
  memref.global "private" @counts : memref<3xi5> = dense<0>

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %by = complex.constant [0.0 : f32, 2.0 : f32] : complex<f32>
    %points = memref.get_global @points : memref<4xcomplex<f32>>
    %counts = memref.get_global @counts : memref<3xi5>
    gpu.launch_func @kernels::@turn blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%by : complex<f32>, %points : memref<4xcomplex<f32>>, %counts : memref<3xi5>)
    %any = memref.cast %points : memref<4xcomplex<f32>> to memref<*xcomplex<f32>>
    func.call @printMemrefC32(%any) : (memref<*xcomplex<f32>>) -> ()
    // CHECK: [(4,-3.5), (3,-2.5), (2,-1.5), (1,-0.5)]
    %all = vector.load %counts[%c0] : memref<3xi5>, vector<3xi5>
    vector.print %all : vector<3xi5>
    // CHECK: ( -4, -4, 10 )
    return
  }
}
