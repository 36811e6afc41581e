// Tokens, device memory and the runner's helpers, with attributes meant for other back ends.
module attributes {
  gpu.container_module,
  dlti.dl_spec = #dlti.dl_spec<index = 64 : i64>,
  spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader], []>, #spirv.resource_limits<>>
} {
  gpu.module @kernels [#nvvm.target<chip = "sm_90">] {
    gpu.func @scale(%data: memref<?xf32> {llvm.noalias}, %by: f32) kernel
        attributes {nvvm.maxntid = array<i32: 4, 1, 1>, known_block_size = array<i32: 4, 1, 1>} {
      %i = gpu.thread_id x upper_bound 4 loc("scale.cu":3:1)
      %0 = memref.load %data[%i] {alignment = 4} : memref<?xf32>
      %1 = arith.mulf %0, %by fastmath<fast> : f32 loc(#later)
      memref.store %1, %data[%i] : memref<?xf32>
      gpu.return
    }
  }
  func.func @main() attributes {llvm.emit_c_interface} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    %two = arith.constant 2.0 : f32
    %three = arith.constant 3.0 : f32
    %start = call @rtclock() : () -> f64
    %host = memref.alloc(%c4) : memref<?xf32>
    %any = memref.cast %host : memref<?xf32> to memref<*xf32>
    gpu.host_register %any : memref<*xf32>
    call @fillResource1DFloat(%host, %two) : (memref<?xf32>, f32) -> ()
    %mapped = call @mgpuMemGetDeviceMemRef1dFloat(%host) : (memref<?xf32>) -> memref<?xf32>
    gpu.launch_func @kernels::@scale blocks in (%one, %one, %one) threads in (%four, %one, %one) : i32
        dynamic_shared_memory_size %four args(%mapped : memref<?xf32>, %two : f32)
    // CHECK: [4, 4, 4, 4]
    call @printMemrefF32(%any) : (memref<*xf32>) -> ()

    %t0 = gpu.wait async
    %device, %t1 = gpu.alloc async [%t0] (%c4) : memref<?xf32>
    %t2 = gpu.memset async [%t1] %device, %three : memref<?xf32>, f32
    %t3 = scf.for %n = %c0 to %c4 step %c1 iter_args(%ready = %t2) -> !gpu.async.token {
      %ran = gpu.launch_func async [%ready] @kernels::@scale blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
          args(%device : memref<?xf32>, %two : f32)
      scf.yield %ran : !gpu.async.token
    }
    %t4 = gpu.memcpy async [%t3] %host, %device : memref<?xf32>, memref<?xf32>
    %t5 = gpu.dealloc async [%t4] %device : memref<?xf32>
    gpu.wait [%t5]
    // CHECK: [48, 48, 48, 48]
    call @printMemrefF32(%any) : (memref<*xf32>) -> ()
    %end = call @rtclock() : () -> f64
    %is_later = arith.cmpf oge, %end, %start : f64
    // CHECK: 1
    vector.print %is_later : i1
    return
  }
  func.func private @rtclock() -> f64
  func.func private @fillResource1DFloat(memref<?xf32>, f32)
  func.func private @mgpuMemGetDeviceMemRef1dFloat(memref<?xf32>) -> memref<?xf32>
  func.func private @printMemrefF32(memref<*xf32>)
}
#later = loc("scale.cu":4:1)
