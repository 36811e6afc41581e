// An apply reads memory where it stands, a dead one does nothing, and each thread has its own temps.
!line = !stencil.field<[0,2]xindex>
!values = !stencil.temp<?xindex>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %cell = memref.alloc() : memref<index>
  %out = memref.alloc() : memref<2xindex>
  %field = builtin.unrealized_conversion_cast %out : memref<2xindex> to !line
  memref.store %c1, %cell[] : memref<index>
  %early = stencil.apply(%from = %cell : memref<index>) -> (!values) {
    %0 = memref.load %from[] : memref<index>
    stencil.return %0 : index
  }
  %dead = stencil.apply(%at = %early : !values) -> (!values) {
    %0 = stencil.access %at[9] : !values
    %1 = arith.addi %0, %0 : index
    stencil.return %1 : index
  }
  memref.store %c2, %cell[] : memref<index>
  stencil.store %early to %field(<[0], [2]>) : !values to !line
  // CHECK: [1, 1]
  printf.print_format "{}\n", %out : memref<2xindex>

  %all = memref.alloc() : memref<2xindex>
  scf.parallel (%thread) = (%c0) to (%c2) step (%c1) {
    %own = stencil.alloc : !line
    %first = stencil.apply(%t = %thread : index) -> (!values) {
      stencil.return %t : index
    }
    %second = stencil.apply(%at = %first : !values) -> (!values) {
      %0 = stencil.access %at[1] : !values
      stencil.return %0 : index
    }
    stencil.store %second to %own(<[0], [2]>) : !values to !line
    %array = builtin.unrealized_conversion_cast %own : !line to memref<2xindex>
    %value = memref.load %array[%c1] : memref<2xindex>
    memref.store %value, %all[%thread] : memref<2xindex>
  }
  // CHECK: [0, 1]
  printf.print_format "{}\n", %all : memref<2xindex>
  return
}
