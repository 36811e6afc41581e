// The generic form of some years ago: numeric labels, no properties, fewer operand segments.
"builtin.module"() ({
  "gpu.module"() ({
    "gpu.func"() ({
    ^0(%out : memref<3xindex>):
      %0 = "gpu.block_id"() {"dimension" = #gpu<dim x>} : () -> index
      %1 = "arith.muli"(%0, %0) : (index, index) -> index
      "memref.store"(%1, %out, %0) {"nontemporal" = false} : (index, memref<3xindex>, index) -> ()
      "gpu.return"() : () -> ()
    }) {"function_type" = (memref<3xindex>) -> (), "gpu.kernel", "sym_name" = "square",
        "gpu.known_block_size" = array<i32: 1, 1, 1>, "workgroup_attributions" = 0 : i64} : () -> ()
    "gpu.module_end"() : () -> ()
  }) {"sym_name" = "gpu"} : () -> ()
  "func.func"() ({
    %c0 = "arith.constant"() {"value" = 0 : index} : () -> index
    %c1 = "arith.constant"() {"value" = 1 : index} : () -> index
    %c3 = "arith.constant"() {"value" = 3} : () -> index
    %out = "gpu.alloc"() {"alignment" = 0 : i64, "operand_segment_sizes" = array<i32: 0, 0, 0>} : () -> memref<3xindex>
    "gpu.launch_func"(%c3, %c1, %c1, %c1, %c1, %c1, %out) {"operand_segment_sizes" = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 1>, "kernel" = @gpu::@square} : (index, index, index, index, index, index, memref<3xindex>) -> ()
    "gpu.launch_func"(%c3, %c1, %c1, %c1, %c1, %c1, %out) {"operandSegmentSizes" = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 1, 0>, "kernel" = @gpu::@square} : (index, index, index, index, index, index, memref<3xindex>) -> ()
    %host = "memref.alloc"() {"alignment" = 0 : i64, "operand_segment_sizes" = dense<0> : vector<2xi32>} : () -> memref<3xindex>
    "gpu.memcpy"(%host, %out) {"operand_segment_sizes" = array<i32: 0, 1, 1>} : (memref<3xindex>, memref<3xindex>) -> ()
    %sum = "scf.parallel"(%c0, %c3, %c1, %c1) ({
    ^1(%i : index):
      %2 = "memref.load"(%host, %i) : (memref<3xindex>, index) -> index
      "scf.reduce"(%2) ({
      ^2(%a : index, %b : index):
        %3 = "arith.addi"(%a, %b) : (index, index) -> index
        "scf.reduce.return"(%3) : (index) -> ()
      }) : (index) -> ()
      "scf.yield"() : () -> ()
    }) {"operand_segment_sizes" = dense<[1, 1, 1, 1]> : vector<4xi32>} : (index, index, index, index) -> index
    // CHECK: [0, 1, 4] make 6
    "printf.print_format"(%host, %sum) {"format_str" = "{} make {}"} : (memref<3xindex>, index) -> ()
    "func.return"() : () -> ()
  }) {"sym_name" = "main", "function_type" = () -> ()} : () -> ()
}) {"gpu.container_module"} : () -> ()
