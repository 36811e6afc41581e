// Functions, arithmetic, branches and pointers of the llvm dialect.
llvm.mlir.global internal constant @primes(dense<[[2, 3, 5], [7, 11, 13]]> : tensor<2x3xi32>)
    : !llvm.array<2 x array<3 x i32>>
llvm.mlir.global internal @calls(40 : i32) : i32
llvm.func @calloc(i64, i64) -> !llvm.ptr
llvm.func @free(!llvm.ptr)

llvm.func private @gcd(%a: i32, %b: i32) -> i32 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  llvm.br ^test(%a, %b : i32, i32)
^test(%x: i32, %y: i32):
  %done = llvm.icmp "eq" %y, %zero : i32
  llvm.cond_br %done, ^end, ^step
^step:
  %rest = llvm.srem %x, %y : i32
  llvm.br ^test(%y, %rest : i32, i32)
^end:
  llvm.return %x : i32
}

llvm.func internal @increment(%cell: !llvm.ptr {llvm.noundef}) {
  %one = llvm.mlir.constant(1 : i32) : i32
  %old = llvm.load %cell : !llvm.ptr -> i32
  %new = llvm.add %old, %one overflow<nsw> : i32
  llvm.store %new, %cell : i32, !llvm.ptr
  llvm.return
}

llvm.func @main() {
  %a = arith.constant 84 : i32
  %b = llvm.mlir.constant(36 : i32) : i32
  %gcd = llvm.call @gcd(%a, %b) : (i32, i32) -> i32
  // CHECK: 12
  vector.print %gcd : i32

  %x = llvm.sitofp %b : i32 to f32
  %root = llvm.intr.sqrt(%x) : (f32) -> f32
  %minus = llvm.fneg %root {fastmathFlags = #llvm.fastmath<nsz>} : f32
  %less = llvm.fcmp "olt" %minus, %x : f32
  %least = llvm.select %less, %minus, %x : i1, f32
  // CHECK: -6
  vector.print %least : f32

  %table = llvm.mlir.addressof @primes : !llvm.ptr
  %one = llvm.mlir.constant(1 : i64) : i64
  %entry = llvm.getelementptr inbounds %table[0, %one, 1]
      : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<2 x array<3 x i32>>
  %prime = llvm.load %entry : !llvm.ptr -> i32
  // CHECK: 11
  vector.print %prime : i32

  %calls = llvm.mlir.addressof @calls : !llvm.ptr
  llvm.call @increment(%calls) : (!llvm.ptr) -> ()
  llvm.call @increment(%calls) : (!llvm.ptr) -> ()
  %count = llvm.load %calls : !llvm.ptr -> i32
  // CHECK: 42
  vector.print %count : i32

  %four = llvm.mlir.constant(4 : i64) : i64
  %heap = llvm.call @calloc(%four, %four) : (i64, i64) -> !llvm.ptr
  %last = llvm.getelementptr %heap[12] : (!llvm.ptr) -> !llvm.ptr, i8
  llvm.call @increment(%last) : (!llvm.ptr) -> ()
  %stack = llvm.alloca %one x i32 : (i64) -> !llvm.ptr
  %moved = llvm.load %last : !llvm.ptr -> i32
  llvm.store %moved, %stack : i32, !llvm.ptr
  llvm.call @free(%heap) : (!llvm.ptr) -> ()
  llvm.call @increment(%stack) : (!llvm.ptr) -> ()
  %two = llvm.load %stack : !llvm.ptr -> i32
  // CHECK: 2
  vector.print %two : i32
  llvm.return
}
