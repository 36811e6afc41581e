// Not MLIR 22: a whole PolyBench program, in the form that Polygeist's cgeist gives it.
!file = memref<?x!llvm.struct<(i32, ptr, i64, array<20 x i8>)>>
module {
  llvm.mlir.global internal constant @str2("%s %0.1lf\0A\00") {addr_space = 0 : i32}
  llvm.mlir.global internal constant @str1("last\00") {addr_space = 0 : i32}
  llvm.mlir.global internal constant @str0("\00") {addr_space = 0 : i32}
  llvm.mlir.global external @stderr() {addr_space = 0 : i32} : !file
  llvm.func @fprintf(!llvm.ptr, !llvm.ptr, ...) -> i32
  func.func private @strcmp(memref<?xi8>, memref<?xi8>) -> i32
  func.func private @malloc(i64) -> !llvm.ptr
  func.func private @free(!llvm.ptr)

  func.func private @polybench_alloc_data(%count: i64, %size: i32) -> !llvm.ptr {
    %wide = arith.extsi %size : i32 to i64
    %bytes = arith.muli %count, %wide : i64
    %memory = call @malloc(%bytes) : (i64) -> !llvm.ptr
    return %memory : !llvm.ptr
  }

  func.func private @kernel_add(%a: memref<?x70xf32>) {
    affine.for %i = 0 to 90 {
      affine.for %j = 0 to 70 {
        %x = affine.load %a[%i, %j] : memref<?x70xf32>
        %n = arith.index_cast %j : index to i32
        %y = arith.sitofp %n : i32 to f32
        %sum = arith.addf %x, %y : f32
        affine.store %sum, %a[%i, %j] : memref<?x70xf32>
      }
    }
    return
  }

  func.func @main(%argc: i32, %argv: memref<?xmemref<?xi8>>) -> i32 {
    %c0 = arith.constant 0 : i32
    %c4 = arith.constant 4 : i32
    %count = arith.constant 6300 : i64
    %memory = call @polybench_alloc_data(%count, %c4) : (i64, i32) -> !llvm.ptr
    %a = "polygeist.pointer2memref"(%memory) : (!llvm.ptr) -> memref<?x70xf32>
    // A loop that clears or fills an array is written on its pointer.
    %start = "polygeist.memref2pointer"(%a) : (memref<?x70xf32>) -> !llvm.ptr
    affine.for %k = 0 to 6300 {
      %n = arith.index_cast %k : index to i32
      %x = arith.sitofp %n : i32 to f32
      %at = llvm.getelementptr %start[%n] : (!llvm.ptr, i32) -> !llvm.ptr, f32
      llvm.store %x, %at : f32, !llvm.ptr
    }
    call @kernel_add(%a) : (memref<?x70xf32>) -> ()

    %name = affine.load %argv[0] : memref<?xmemref<?xi8>>
    %0 = llvm.mlir.addressof @str0 : !llvm.ptr
    %empty = "polygeist.pointer2memref"(%0) : (!llvm.ptr) -> memref<?xi8>
    %order = call @strcmp(%name, %empty) : (memref<?xi8>, memref<?xi8>) -> i32
    %dumps = arith.cmpi eq, %order, %c0 : i32
    scf.if %dumps {
      %1 = llvm.mlir.addressof @stderr : !llvm.ptr
      %2 = llvm.load %1 : !llvm.ptr -> !file
      %stream = "polygeist.memref2pointer"(%2) : (!file) -> !llvm.ptr
      %3 = llvm.mlir.addressof @str2 : !llvm.ptr
      %format = llvm.getelementptr %3[0, 0] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<11 x i8>
      %title = llvm.mlir.addressof @str1 : !llvm.ptr
      %x = affine.load %a[89, 69] : memref<?x70xf32>
      %wide = arith.extf %x : f32 to f64
      // CHECK: last 6368.0
      %4 = llvm.call @fprintf(%stream, %format, %title, %wide) vararg(!llvm.func<i32 (ptr, ptr, ...)>)
          : (!llvm.ptr, !llvm.ptr, !llvm.ptr, f64) -> i32
    }
    call @free(%memory) : (!llvm.ptr) -> ()
    return %c0 : i32
  }
}
