"""What other languages, LLVM and the other dialects call the same thing."""

# Each group is one meaning. Names are in lower case, without dots, underscores or the letters that
# stand for a type. A name takes the first op of its last group that the dialect has. One that
# stands alone is a word in its own right, and no slip of the finger.
_OPS = """
    neg negate negative sub; relu; gelu; mean; reducemean; softmax; sort; rand random;
    add plus; sub subtract minus; mul multiply mult times product; div divide intdiv quotient;
    rem remainder mod modulo fmod; max maximum; min minimum;
    abs absolute magnitude; pow power; exp exponential; log ln logarithm; sqrt squareroot;
    expm1 exponentialminusone; log1p logplusone; rsqrt invsqrt inversesqrt; sin sine; cos cosine;
    asin arcsin; acos arccos; atan arctan; atan2 arctan2; ceil ceiling; clamp clip;
    roundeven roundnearesteven rint nearbyint; round roundnearestafz; sigmoid logistic;
    fma fmuladd muladd mad; ctpop popcnt popcount; ctlz clz countleadingzeros; cttz ctz;
    and bitwiseand; or bitwiseor; xor bitwisexor not bitwisenot; re real; im imag;
    shl shiftleft logicalleftshift lshift; shr shiftright shiftrightarithmetic arithmeticrightshift
    ashr rshift; shrui shru shiftrightlogical logicalrightshift lshr;
    cmp compare equal eq ne neq lt le gt ge less greater; select where ternary;
    constant const literal; cast convert; bitcast bitcastconvert reinterpret;
    alloc empty alloctensor allocate malloc new create init; dealloc dealloctensor deallocate free
    delete; load extract extractelement transferread read get;
    store insert insertelement transferwrite write set put;
    copy memcpy; dim getdimensionsize size shape length; fill memset splat;
    subview extractslice slice; concat concatenate cat; transpose permute;
    reshape shapecast; reduce reduction allreduce reducesum sum; iota step arange;
    matmul dotgeneral contract gemm matrixmultiply mm; batchmatmul bmm; matvec gemv;
    convolution conv2d conv; for loop foreach; parallel parallelfor parfor; while whileloop do;
    if condif ifelse; indexswitch switch case; br branch jump goto; condbr condbranch brif;
    return yield ret terminator end; func function fn def kernel; call invoke;
    print printf printformat println; barrier syncthreads sync synchronize workgroupbarrier;
    threadid threadidx tid localid; blockid blockidx workgroupid groupid;
    blockdim blocksize workgroupsize; griddim gridsize numblocks; subgroupsize warpsize;
    subgroupid warpid; shuffle shfl; launchfunc launchkernel; getelementptr gep;
    atomicrmw atomic atomicadd
"""
_GROUPS = [group.split() for group in _OPS.split(";")]
SYNONYMS = {name: group for group in _GROUPS for name in group}

DIALECT_NAMES = {
    **{"arithmetic": "arith", "maths": "math", "function": "func", "memory": "memref"},
    **{"hlo": "stablehlo", "shlo": "stablehlo", "xla_hlo": "stablehlo", "controlflow": "cf"},
}

# Where an op may be if it is not in the dialect that was written, the likeliest first.
_SCALARS = ("arith", "math")
NEIGHBOURS = {
    "": ("arith", "math", "scf", "memref", "func", "gpu", "vector", "tensor", "linalg"),
    "affine": ("scf", "memref", *_SCALARS),
    "arith": ("math",),
    "bufferization": ("memref", "tensor"),
    "builtin": ("func",),
    "cf": ("scf", "func"),
    "chlo": ("stablehlo",),
    "func": ("vector",),
    "gpu": ("memref", "scf", *_SCALARS),
    "index": ("arith",),
    "linalg": ("tensor", *_SCALARS),
    "math": ("arith",),
    "memref": ("bufferization", "linalg", "vector"),
    "mhlo": ("chlo",),
    "scf": ("cf", "func", "affine", "arith"),
    "stablehlo": ("chlo",),
    "tensor": ("linalg", "bufferization", *_SCALARS),
    "vector": _SCALARS,
}
