"""Real ops of the dialects that Kernelpad reads, which it lacks. None of them is a misspelling."""

# The tests hold these against the headers of MLIR and the bindings of JAX.
_OPS = {
    "arith": "convertf flush_denormals scaling_extf scaling_truncf",
    "async": """coro.begin coro.end coro.free coro.id coro.save coro.suspend runtime.add_ref
        runtime.add_to_group runtime.await runtime.await_and_resume runtime.create
        runtime.create_group runtime.drop_ref runtime.is_error runtime.load
        runtime.num_worker_threads runtime.resume runtime.set_available runtime.set_error
        runtime.store""",
    "chlo": """_asin_acos_kernel dynamic_reshape minimum_broadcast_shapes
        rank_specialization_cluster scan""",
    "gpu": """ballot binary cluster_block_id cluster_dim cluster_dim_blocks cluster_id
        create_2to4_spmat create_bsr create_coo create_coo_aos create_csc create_csr
        create_dn_tensor destroy_dn_tensor destroy_sp_mat initialize_named_barrier sddmm
        sddmm_buffer_size set_csr_pointers spgemm_copy spgemm_create_descr spgemm_destroy_descr
        spgemm_work_estimation_or_compute spmat_get_size spmm spmm_buffer_size spmv spmv_buffer_size
        subgroup_mma_extract_thread_local subgroup_mma_insert_thread_local
        warp_execute_on_lane_0""",
    "iree_linalg_ext": """arg_compare attention custom_op exp_reduction fft gather im2col index
        map_scatter online_attention pack reverse set_encoding unpack unset_encoding
        winograd.filter_transform winograd.input_transform winograd.output_transform""",
    "linalg": "winograd_filter_transform winograd_input_transform winograd_output_transform",
    "llvm": """addrspacecast atomicrmw blockaddress blocktag call_intrinsic cmpxchg comdat
        comdat_selector dso_local_equivalent extractelement extractvalue fence freeze indirectbr
        inline_asm insertelement insertvalue inttoptr invoke landingpad linker_options mlir.alias
        mlir.global_ctors mlir.global_dtors mlir.ifunc mlir.none mlir.null module_flags ptrtoint
        resume shufflevector switch unreachable va_arg""",
    "mhlo": """acos acosh add_dependency asin asinh atanh bitcast copy cosh domain erf fusion
        minimum_broadcast_shapes mulhi ragged_dot scan sinh stochastic_convert topk trace
        xla.rng_get_and_update_state""",
    "polygeist": "alloca get_func noinline stream2token submap typeAlign typeSize",
    "sdy": """constant data_flow_edge func_data_flow_edge named_computation propagation_barrier
        replicated_to_unreduced return sharded_to_unreduced""",
    "stablehlo": "compute_reshape_shape cstr_reshapable trace",
    "stencil": "yield",
    "tm_tensor": "npbroadcast",
    "util": """align assume.int cast cmp.eq cmp.ne global initializer null numeric.optional_narrow
        range.extents range.max range.min sizeof status.check_ok switch unreachable""",
    "vector": """extract_map extract_slices insert_map insert_slices reshape tuple tuple_get
        warp_execute_on_lane_0""",
}
LACKING = [f"{dialect}.{op}" for dialect, ops in _OPS.items() for op in ops.split()]
_FAMILIES = ("util.buffer.", "util.global.", "util.list.")
# LLVM's of one word. None of its hundreds of longer ones is read.
_INTRINSICS = """abs acos annotation asin assume atan atan2 bitreverse bswap cosh ctlz cttz
    debugtrap exp10 expect frexp fshl fshr ldexp llrint llround lrint lround memcpy memmove memset
    nearbyint powi prefetch ptrmask rint roundeven scmp sincos sinh stackrestore stacksave
    stepvector tan tanh trap ubsantrap ucmp vacopy vaend vastart vscale"""
LACKING += [f"llvm.intr.{op}" for op in _INTRINSICS.split()]


def is_lacking(name: str) -> bool:
    is_long_intrinsic = name.startswith("llvm.intr.") and name.count(".") > 2
    return name in LACKING or name.startswith(_FAMILIES) or is_long_intrinsic
