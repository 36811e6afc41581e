// Loops and calls that are long enough to run compiled, and to be paused on the way.

memref.global "private" constant @weights : memref<4xf32> = dense<[0.5, 1.5, -1.0, 0.25]>
memref.global "private" @calls : memref<i64> = dense<0>

func.func @ackermann(%m: i32, %n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %step = arith.constant 1 : i64
  %calls = memref.get_global @calls : memref<i64>
  %before = memref.atomic_rmw addi %step, %calls[] : (i64, memref<i64>) -> i64
  %is_flat = arith.cmpi eq, %m, %zero : i32
  %result = scf.if %is_flat -> i32 {
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  } else {
    %is_first = arith.cmpi eq, %n, %zero : i32
    %inner = scf.if %is_first -> i32 {
      scf.yield %one : i32
    } else {
      %fewer = arith.subi %n, %one : i32
      %value = func.call @ackermann(%m, %fewer) : (i32, i32) -> i32
      scf.yield %value : i32
    }
    %lower = arith.subi %m, %one : i32
    %value = func.call @ackermann(%lower, %inner) : (i32, i32) -> i32
    scf.yield %value : i32
  }
  return %result : i32
}

// Each call keeps a number in an array of its own while the deeper ones run.
func.func @sum_to(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %kept = memref.alloca() : memref<i64>
  memref.store %n, %kept[] : memref<i64>
  %is_last = arith.cmpi eq, %n, %zero : i64
  %rest = scf.if %is_last -> i64 {
    scf.yield %zero : i64
  } else {
    %fewer = arith.subi %n, %one : i64
    %sum = func.call @sum_to(%fewer) : (i64) -> i64
    scf.yield %sum : i64
  }
  %own = memref.load %kept[] : memref<i64>
  %sum = arith.addi %rest, %own : i64
  return %sum : i64
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %three = arith.constant 3 : i32
  %eight = arith.constant 8 : i32
  %a = func.call @ackermann(%three, %eight) : (i32, i32) -> i32
  // CHECK: 2045
  vector.print %a : i32
  %calls = memref.get_global @calls : memref<i64>
  %count = memref.load %calls[] : memref<i64>
  // CHECK: 2785999
  vector.print %count : i64

  %depth = arith.constant 20000 : i64
  %sum = func.call @sum_to(%depth) : (i64) -> i64
  // CHECK: 200010000
  vector.print %sum : i64

  %turns = arith.constant 300000 : index
  %every = arith.constant 100000 : index
  %start = arith.constant 0.5 : f32
  %weights = memref.get_global @weights : memref<4xf32>
  %end = scf.for %t = %c0 to %turns step %c1 iter_args(%x = %start) -> f32 {
    %at = arith.andi %t, %c3 : index
    %weight = memref.load %weights[%at] : memref<4xf32>
    %cosine = math.cos %x : f32
    %next = arith.mulf %cosine, %weight : f32
    %phase = arith.remui %t, %every : index
    %is_due = arith.cmpi eq, %phase, %c3 : index
    scf.if %is_due {
      vector.print %t : index
    }
    scf.yield %next : f32
  }
  // CHECK: 3 100003 200003
  // CHECK: 0.242739
  vector.print %end : f32
  return
}
