// Work that no GPU can share out. Each entry takes a size and gives a number, as its twin in programs.c does.

func.func private @next(%state: i64) -> i64 {
  %factor = arith.constant 6364136223846793005 : i64
  %step = arith.constant 1442695040888963407 : i64
  %product = arith.muli %state, %factor : i64
  %next = arith.addi %product, %step : i64
  return %next : i64
}

func.func private @uniform(%state: i64) -> f64 {
  %c11 = arith.constant 11 : i64
  %unit = arith.constant 0x3CA0000000000000 : f64
  %bits = arith.shrui %state, %c11 : i64
  %whole = arith.sitofp %bits : i64 to f64
  %fraction = arith.mulf %whole, %unit : f64
  return %fraction : f64
}

func.func @shuffle(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %c54 = arith.constant 54 : i64
  %table = memref.alloc() : memref<1024xi64>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%state = %one) -> i64 {
    %top = arith.shrui %state, %c54 : i64
    %at = arith.index_cast %top : i64 to index
    %old = memref.load %table[%at] : memref<1024xi64>
    memref.store %state, %table[%at] : memref<1024xi64>
    %stepped = func.call @next(%state) : (i64) -> i64
    %mixed = arith.xori %stepped, %old : i64
    scf.yield %mixed : i64
  }
  return %last : i64
}

func.func @sieve(%n: index) -> i64 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %true = arith.constant true
  %is_multiple = memref.alloc(%n) : memref<?xi1>
  %primes = scf.for %i = %c2 to %n step %c1 iter_args(%count = %zero) -> i64 {
    %skip = memref.load %is_multiple[%i] : memref<?xi1>
    %next = scf.if %skip -> i64 {
      scf.yield %count : i64
    } else {
      %square = arith.muli %i, %i : index
      scf.for %j = %square to %n step %i {
        memref.store %true, %is_multiple[%j] : memref<?xi1>
      }
      %more = arith.addi %count, %one : i64
      scf.yield %more : i64
    }
    scf.yield %next : i64
  }
  return %primes : i64
}

func.func @fibonacci(%n: index) -> i64 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %is_small = arith.cmpi slt, %n, %c2 : index
  %result = scf.if %is_small -> i64 {
    %itself = arith.index_cast %n : index to i64
    scf.yield %itself : i64
  } else {
    %n1 = arith.subi %n, %c1 : index
    %n2 = arith.subi %n, %c2 : index
    %a = func.call @fibonacci(%n1) : (index) -> i64
    %b = func.call @fibonacci(%n2) : (index) -> i64
    %sum = arith.addi %a, %b : i64
    scf.yield %sum : i64
  }
  return %result : i64
}

func.func private @place(%columns: memref<?xindex>, %row: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %true = arith.constant true
  %n = memref.dim %columns, %c0 : memref<?xindex>
  %is_full = arith.cmpi eq, %row, %n : index
  %ways = scf.if %is_full -> i64 {
    scf.yield %one : i64
  } else {
    %all = scf.for %column = %c0 to %n step %c1 iter_args(%total = %zero) -> i64 {
      %is_safe = scf.for %above = %c0 to %row step %c1 iter_args(%so_far = %true) -> i1 {
        %other = memref.load %columns[%above] : memref<?xindex>
        %right = arith.subi %other, %column : index
        %left = arith.subi %column, %other : index
        %down = arith.subi %row, %above : index
        %a = arith.cmpi ne, %right, %c0 : index
        %b = arith.cmpi ne, %right, %down : index
        %c = arith.cmpi ne, %left, %down : index
        %ab = arith.andi %a, %b : i1
        %abc = arith.andi %ab, %c : i1
        %still = arith.andi %so_far, %abc : i1
        scf.yield %still : i1
      }
      %found = scf.if %is_safe -> i64 {
        memref.store %column, %columns[%row] : memref<?xindex>
        %below = arith.addi %row, %c1 : index
        %some = func.call @place(%columns, %below) : (memref<?xindex>, index) -> i64
        scf.yield %some : i64
      } else {
        scf.yield %zero : i64
      }
      %sum = arith.addi %total, %found : i64
      scf.yield %sum : i64
    }
    scf.yield %all : i64
  }
  return %ways : i64
}

func.func @queens(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %columns = memref.alloc(%n) : memref<?xindex>
  %ways = func.call @place(%columns, %c0) : (memref<?xindex>, index) -> i64
  return %ways : i64
}

// Each start depends on the count so far.
func.func @collatz(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%before = %zero) -> i64 {
    %start = arith.addi %before, %three : i64
    %end:2 = scf.while (%x = %start, %steps = %before) : (i64, i64) -> (i64, i64) {
      %goes_on = arith.cmpi ne, %x, %one : i64
      scf.condition(%goes_on) %x, %steps : i64, i64
    } do {
    ^bb0(%x: i64, %steps: i64):
      %is_odd = arith.trunci %x : i64 to i1
      %half = arith.shrui %x, %one : i64
      %triple = arith.muli %x, %three : i64
      %up = arith.addi %triple, %one : i64
      %next = arith.select %is_odd, %up, %half : i64
      %more = arith.addi %steps, %one : i64
      scf.yield %next, %more : i64, i64
    }
    scf.yield %end#1 : i64
  }
  return %total : i64
}

func.func @insertion_sort(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %c33 = arith.constant 33 : i64
  %sorted = memref.alloc(%n) : memref<?xi32>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%state = %one) -> i64 {
    %next = func.call @next(%state) : (i64) -> i64
    %top = arith.shrui %next, %c33 : i64
    %key = arith.trunci %top : i64 to i32
    %end:2 = scf.while (%at = %i) : (index) -> (index, i32) {
      %has_room = arith.cmpi sgt, %at, %c0 : index
      %other = scf.if %has_room -> i32 {
        %left = arith.subi %at, %c1 : index
        %value = memref.load %sorted[%left] : memref<?xi32>
        scf.yield %value : i32
      } else {
        scf.yield %key : i32
      }
      %is_larger = arith.cmpi sgt, %other, %key : i32
      scf.condition(%is_larger) %at, %other : index, i32
    } do {
    ^bb0(%at: index, %other: i32):
      memref.store %other, %sorted[%at] : memref<?xi32>
      %left = arith.subi %at, %c1 : index
      scf.yield %left : index
    }
    memref.store %key, %sorted[%end#0] : memref<?xi32>
    scf.yield %next : i64
  }
  %middle = arith.shrui %n, %c1 : index
  %median = memref.load %sorted[%middle] : memref<?xi32>
  %wide = arith.extsi %median : i32 to i64
  return %wide : i64
}

// A grid too small for the GPU.
func.func @gauss_seidel(%n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %c23 = arith.constant 23 : index
  %heat = arith.constant 100.0 : f64
  %quarter = arith.constant 0.25 : f64
  %u = memref.alloc() : memref<24x24xf64>
  memref.store %heat, %u[%c0, %c9] : memref<24x24xf64>
  scf.for %t = %c0 to %n step %c1 {
    scf.for %i = %c1 to %c23 step %c1 {
      scf.for %j = %c1 to %c23 step %c1 {
        %up = arith.subi %i, %c1 : index
        %down = arith.addi %i, %c1 : index
        %left = arith.subi %j, %c1 : index
        %right = arith.addi %j, %c1 : index
        %a = memref.load %u[%up, %j] : memref<24x24xf64>
        %b = memref.load %u[%down, %j] : memref<24x24xf64>
        %c = memref.load %u[%i, %right] : memref<24x24xf64>
        %d = memref.load %u[%i, %left] : memref<24x24xf64>
        %ab = arith.addf %a, %b : f64
        %abc = arith.addf %ab, %c : f64
        %abcd = arith.addf %abc, %d : f64
        %mean = arith.mulf %abcd, %quarter : f64
        memref.store %mean, %u[%i, %j] : memref<24x24xf64>
      }
    }
  }
  %probe = memref.load %u[%c9, %c9] : memref<24x24xf64>
  return %probe : f64
}

func.func @monte_carlo(%n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f64
  %minus_two = arith.constant -2.0 : f64
  %turn = arith.constant 6.283185307179586 : f64
  %end:2 = scf.for %i = %c0 to %n step %c1 iter_args(%state = %one, %total = %zero) -> (i64, f64) {
    %first = func.call @next(%state) : (i64) -> i64
    %second = func.call @next(%first) : (i64) -> i64
    %u = func.call @uniform(%first) : (i64) -> f64
    %v = func.call @uniform(%second) : (i64) -> f64
    %log = math.log %u : f64
    %square = arith.mulf %log, %minus_two : f64
    %radius = math.sqrt %square : f64
    %angle = arith.mulf %v, %turn : f64
    %sine = math.sin %angle : f64
    %normal = arith.mulf %radius, %sine : f64
    %growth = math.exp %normal : f64
    %sum = arith.addf %total, %growth : f64
    scf.yield %second, %sum : i64, f64
  }
  return %end#1 : f64
}

// A subview and an alloca on every turn.
func.func @rows(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1 : i64
  %c58 = arith.constant 58 : i64
  %c61 = arith.constant 61 : i64
  %table = memref.alloc() : memref<64x8xi8>
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%state = %one) -> i64 {
    %top = arith.shrui %state, %c58 : i64
    %at = arith.index_cast %top : i64 to index
    %row = memref.subview %table[%at, 0] [1, 8] [1, 1] : memref<64x8xi8> to memref<8xi8, strided<[1], offset: ?>>
    %spare = memref.alloca() : memref<8xi8>
    %end = scf.for %j = %c0 to %c8 step %c1 iter_args(%inner = %state) -> i64 {
      %old = memref.load %row[%j] : memref<8xi8, strided<[1], offset: ?>>
      %bits = arith.shrui %inner, %c61 : i64
      %k = arith.index_cast %bits : i64 to index
      %low = arith.trunci %inner : i64 to i8
      memref.store %low, %spare[%k] : memref<8xi8>
      %wide = arith.extsi %old : i8 to i64
      %mixed = arith.xori %inner, %wide : i64
      %next = func.call @next(%mixed) : (i64) -> i64
      scf.yield %next : i64
    }
    memref.copy %spare, %row : memref<8xi8> to memref<8xi8, strided<[1], offset: ?>>
    scf.yield %end : i64
  }
  return %last : i64
}

func.func @logistic_f16(%n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f16
  %rate = arith.constant 3.75 : f16
  %start = arith.constant 0.25 : f16
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%x = %start) -> f16 {
    %room = arith.subf %one, %x : f16
    %grown = arith.mulf %rate, %x : f16
    %next = arith.mulf %grown, %room : f16
    scf.yield %next : f16
  }
  %wide = arith.extf %last : f16 to f64
  return %wide : f64
}

func.func @printing(%n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%state = %one) -> i64 {
    vector.print %state : i64
    %next = func.call @next(%state) : (i64) -> i64
    scf.yield %next : i64
  }
  return %last : i64
}
