"""The dialects that Kernelpad does not read: what each is, and how to get text that it does."""

_EARLIER = "Paste the IR from before it was lowered to this dialect"
_PARALLEL = "Write each loop as an scf.parallel, or paste the IR from before it was lowered"
_UNQUANTIZE = (
    "Lower it with stablehlo-opt --stablehlo-legalize-quant-to-math, or export the model in floats"
)
_TRITON = "triton-shared-opt --triton-to-linalg-experimental"

# Dialects, what they are, and the remedy.
_GROUPS = [
    (
        "torch torch_c",
        "PyTorch's operators, as torch-mlir imports them",
        'Export with torch_mlir.fx.export_and_import(model, x, output_type="linalg-on-tensors"), '
        "or lower this text with "
        "torch-mlir-opt --torch-backend-to-linalg-on-tensors-backend-pipeline",
    ),
    (
        "onnx",
        "ONNX's operators, as onnx-mlir imports them",
        "Lower it with onnx-mlir-opt --shape-inference --convert-onnx-to-stablehlo --canonicalize, "
        "and delete any onnx.EntryPoint",
    ),
    ("krnl", "onnx-mlir's loops", "Lower it with onnx-mlir-opt --convert-krnl-to-affine"),
    (
        "tt tts",
        "Triton's, and works on blocks of pointers",
        f"Lower it with {_TRITON}, which gives the work of one program in the grid",
    ),
    (
        "ttg ttng triton_gpu triton_nvidia_gpu amdg gluon",
        "Triton's, after it has chosen layouts for one GPU",
        f'Take the earlier kernel.asm["ttir"], and lower that with {_TRITON}',
    ),
    (
        "tpu mosaic_gpu stable_mosaic stable_mosaic_gpu",
        "Mosaic's, which Pallas makes for one kind of chip",
        "Give pallas_call interpret=True, and paste jax.jit(f).lower(x).as_text()",
    ),
    (
        "vhlo",
        "StableHLO's versioned form, for storage",
        "Turn it back with "
        "stablehlo-opt --vhlo-to-version=target=current --vhlo-legalize-to-stablehlo",
    ),
    (
        "tf tf_executor tf_device tf_saved_model tf_type tfg",
        "TensorFlow's",
        'Paste tf.function(f, jit_compile=True).experimental_get_compiler_ir(x)(stage="stablehlo")',
    ),
    ("tfl", "TensorFlow Lite's", "Lower it with tf-opt --tfl-to-tosa-pipeline"),
    (
        "lmhlo lmhlo_gpu thlo gml_st xla xla_gpu xla_cpu",
        "from inside XLA",
        "Paste the StableHLO that was given to XLA",
    ),
    (
        "flow stream hal hal_inline hal_loader vm vmvx iree_input iree_codegen iree_gpu "
        "iree_encoding iree_tensor_ext iree_vector_ext",
        "from inside IREE",
        "Paste the StableHLO, TOSA or linalg that was given to iree-compile",
    ),
    (
        "toy",
        "the language of MLIR's tutorial",
        "Lower it with toyc-ch5 -emit=mlir-affine, and write a call of @printMemrefF64 for each "
        "toy.print that is left",
    ),
    (
        "poly",
        "the polynomials of the mlir-tutorial project",
        "Lower it with that project's tutorial-opt --poly-to-standard",
    ),
    (
        "polynomial mod_arith",
        "HEIR's, for homomorphic encryption",
        "Lower it with heir-opt --polynomial-to-mod-arith --mod-arith-to-arith",
    ),
    (
        "quant",
        "MLIR's quantized arithmetic",
        "Lower it with mlir-opt --lower-quant-ops --strip-func-quant-types --canonicalize",
    ),
    (
        "shape",
        "MLIR's arithmetic on shapes",
        "Write index and tensor<?xindex> for any !shape.size and !shape.shape, and lower it with "
        "mlir-opt --shape-to-shape-lowering --convert-shape-constraints --canonicalize "
        "--convert-shape-to-std",
    ),
    (
        "sparse_tensor",
        "MLIR's sparse storage, and arrays here are dense",
        "Remove the encodings and the conversions: linalg.generic then gives the same values",
    ),
    ("omp", "OpenMP's", _PARALLEL),
    ("acc", "OpenACC's", _PARALLEL),
    ("emitc", "C source in the making", _EARLIER),
    ("ptr", "MLIR's raw pointers, which WebGPU lacks", "Use a memref"),
    ("ml_program", "a model's state", "Pass the state as an argument, or use a memref.global"),
    (
        "mpi shard mesh dmp",
        "for work on several devices",
        "Paste the program from before it was partitioned",
    ),
    (
        "fir hlfir cuf",
        "Flang's, for Fortran, and lowers only to LLVM",
        "Write the loops with scf and memref",
    ),
    (
        "cir",
        "ClangIR's, for C and C++",
        "Convert the source with Polygeist's cgeist -S instead",
    ),
    (
        "hw comb seq sv firrtl chirrtl calyx handshake llhd moore arc fsm esi pipeline verif ltl",
        "CIRCT's, and describes a circuit, not a program",
        "Simulate it with arcilator, or paste the IR from before it was lowered to hardware",
    ),
    (
        "transform pdl pdl_interp irdl smt dlti",
        "for describing or rewriting IR, and is no program",
        "Paste the functions that it is about",
    ),
    (
        "check",
        "the assertions of StableHLO's and IREE's tests",
        "Delete these lines, and return the values that they test",
    ),
    (
        "test",
        "the placeholders of MLIR's own tests",
        "Make its results with memref.alloc or a constant, or pass them as arguments",
    ),
    (
        "nvvm nvgpu rocdl amdgpu xegpu xevm spirv spv amx x86vector x86 arm_neon wasmssa aie air "
        "cuda_tile cute",
        "for another back end",
        _EARLIER,
    ),
    (
        "llvm",
        "read only as far as arithmetic, branches, calls and plain pointers",
        _EARLIER,
    ),
]
FOREIGN = {name: (what, remedy) for names, what, remedy in _GROUPS for name in names.split()}

# Ops and types of dialects that Kernelpad does read, and why these cannot run.
UNRUNNABLE = {
    r"(stablehlo|mhlo)\.(all_\w+|collective_\w+|reduce_scatter|cross|async_\w+)"
    r"|(stablehlo|mhlo)\.(replica|partition)_id"
    r"|sdy\.(manual_computation|all_\w+|collective_\w+|reduce_scatter)": (
        "it works across devices. Lower the function without pmap or shard_map: vmap with an "
        "axis_name gives the same numbers"
    ),
    r"(stablehlo|mhlo)\.(infeed|outfeed|send|recv|after_all|create_token|token)": (
        "it talks to the host, as io_callback and jax.debug.print(ordered=True) do. Remove that"
    ),
    r"(stablehlo|mhlo)\.rng": "it draws from hidden state. Use jax.random with a key",
    r"(stablehlo|mhlo)\.uniform_(de)?quantize": f"it works on quantized types. {_UNQUANTIZE}",
    r"(stablehlo|mhlo)\.set_dimension_size": "it needs bounds. Use jax.export's symbolic shapes",
    r"chlo\.ragged_dot": "it is for TPUs. Lower the function for the CPU, where JAX spells it out",
    r"tosa\.custom": "its meaning is up to another back end. Write it with other ops",
    r"tosa\.\w+_block_scaled": "WebGPU has no floats of under 16 bits. Export the model in f16",
}

# The remedy for a quantized type, by the first of these that the text holds.
QUANTIZED = {
    "stablehlo.": _UNQUANTIZE,
    "tosa.": "Write its storage type, such as i8: TOSA's ops carry their scales and zero points",
    "": "Write its storage type, such as i8, and apply the scale and the zero point with arith ops",
}
