// stencil.load takes a value: later stores to its field do not show through, however they alias.
!line = !stencil.field<[-1,5]xf32>
!values = !stencil.temp<?xf32>
memref.global @ramp : memref<6xf32> = dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]>

func.func private @shift(%from: !line, %to: !line) {
  %0 = stencil.load %from : !line -> !values
  %1 = stencil.apply(%at = %0 : !values) -> (!values) {
    %2 = stencil.access %at[-1] : !values
    stencil.return %2 : f32
  }
  stencil.store %1 to %to(<[0], [4]>) : !values to !line
  return
}

func.func @main() {
  %ramp = memref.get_global @ramp : memref<6xf32>
  %spare = memref.alloc() : memref<6xf32>
  %a = stencil.external_load %ramp : memref<6xf32> -> !line
  %b = stencil.external_load %spare : memref<6xf32> -> !line
  call @shift(%a, %a) : (!line, !line) -> ()
  call @shift(%a, %b) : (!line, !line) -> ()
  // CHECK: [1.0, 1.0, 2.0, 3.0, 4.0, 6.0] [0.0, 1.0, 1.0, 2.0, 3.0, 0.0]
  printf.print_format "{} {}\n", %ramp : memref<6xf32>, %spare : memref<6xf32>

  %old_a = stencil.load %a : !line -> !values
  %old_b = stencil.load %b : !line -> !values
  stencil.store %old_a to %b([0] : [4]) : !values to !line
  stencil.store %old_b to %a([0] : [4]) : !values to !line
  // CHECK: [1.0, 1.0, 1.0, 2.0, 3.0, 6.0] [0.0, 1.0, 2.0, 3.0, 4.0, 0.0]
  printf.print_format "{} {}\n", %ramp : memref<6xf32>, %spare : memref<6xf32>
  return
}
