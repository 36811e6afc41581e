// The C runner's functions, which `vector.print` itself lowers to.
func.func @main() {
  %third = arith.constant 0.333333333 : f32
  %minus_one = arith.constant -1 : i64
  // CHECK: ( 0.333333, -1, 18446744073709551615 )
  call @printOpen() : () -> ()
  call @printF32(%third) : (f32) -> ()
  call @printComma() : () -> ()
  call @printI64(%minus_one) : (i64) -> ()
  call @printComma() : () -> ()
  call @printU64(%minus_one) : (i64) -> ()
  call @printClose() : () -> ()
  call @printNewline() : () -> ()
  return
}

func.func private @printF32(f32)
func.func private @printI64(i64)
func.func private @printU64(i64)
func.func private @printOpen()
func.func private @printComma()
func.func private @printClose()
func.func private @printNewline()
