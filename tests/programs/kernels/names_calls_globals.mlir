// Names that WGSL reserves, calls with memrefs, a module's own globals, private memory, a switch, i1 arrays.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" constant @"table of squares" : memref<4xi32> = dense<[0, 1, 4, 9]>
    func.func private @select(%ref: memref<4xi32>, %__self: index) -> i32 {
      %_ = memref.load %ref[%__self] : memref<4xi32>
      return %_ : i32
    }
    gpu.func @"fn loop() { // ✓"(%var: memref<4xi32>, %vec4f: memref<4xi1>, %params: i32) kernel {
      %c3 = arith.constant 3 : index
      %i32 = gpu.thread_id x
      %table = memref.get_global @"table of squares" : memref<4xi32>
      %array = memref.alloca() : memref<4xi32>
      memref.copy %table, %array : memref<4xi32> to memref<4xi32>
      %a.b = arith.subi %c3, %i32 : index
      %a_b = func.call @select(%array, %a.b) : (memref<4xi32>, index) -> i32
      %thread = scf.index_switch %i32 -> i32
      case 1 { scf.yield %params : i32 }
      case 5000000000 { scf.yield %params : i32 }
      default { scf.yield %a_b : i32 }
      memref.store %thread, %var[%i32] : memref<4xi32>
      %min = arith.cmpi sgt, %thread, %params : i32
      %was = memref.load %vec4f[%i32] : memref<4xi1>
      %is_less = arith.xori %min, %was : i1
      memref.store %is_less, %vec4f[%i32] : memref<4xi1>
      gpu.return
    }
  }
  func.func @main() {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %true = arith.constant true
    %seven = arith.constant 7 : i32
    %out = memref.alloc() : memref<4xi32>
    %flags = memref.alloc() : memref<4xi1>
    memref.store %true, %flags[%c1] : memref<4xi1>
    gpu.launch_func @kernels::@"fn loop() { // ✓" blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%out : memref<4xi32>, %flags : memref<4xi1>, %seven : i32)
    // CHECK: [9, 7, 1, 0] [1, 1, 0, 0]
    printf.print_format "{} {}\n", %out : memref<4xi32>, %flags : memref<4xi1>
    return
  }
}
