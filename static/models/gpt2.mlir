// GPT-2
// The whole model of 124 million weights, in linalg, with a KV cache and no GPU code.
//
// gpt2.html runs this file as `kernelpad export` writes it. In the playground its weights are
// noise. Start reading at @step, at the end, and open Passes to watch a layer fuse into kernels.

// 12 layers of width 768, each with 12 heads of size 64 and 3072 hidden units. A text has up to
// 1024 tokens, and room for the next. A `?` counts the tokens that go through at once.
!text = memref<1025xi32>
!slot = memref<i32, strided<[], offset: ?>>
!cache = memref<12x1024x1536xf32>  // For each layer and position: its keys, then its values.
!place = memref<?x1536xf32, strided<[1536, 1], offset: ?>>
!features = tensor<768xf32>
!tokens = tensor<?x768xf32>
!per_token = tensor<?xf32>
!heads = tensor<?x12x64xf32>
!scores = tensor<?x12x1024xf32>
!qkv = tensor<?x2304xf32>
!hidden = tensor<?x3072xf32>
!past = tensor<1024x12x64xf32>
!logits = memref<50257xf32>

// The embedding takes 154 MB, and WebGPU only promises to bind 128 MiB. So it comes in two parts.
!early_words = tensor<32768x768xf32>
!late_words = tensor<17489x768xf32>
!early_logits = tensor<32768xf32>
!late_logits = tensor<17489xf32>
!positions = tensor<1024x768xf32>

// The layers' weights are stacked.
!vectors = tensor<12x768xf32>
!qkv_weights = tensor<12x768x2304xf32>
!qkv_biases = tensor<12x2304xf32>
!merge_weights = tensor<12x768x768xf32>
!up_weights = tensor<12x768x3072xf32>
!up_biases = tensor<12x3072xf32>
!down_weights = tensor<12x3072x768xf32>

#each = affine_map<(t, f) -> (t, f)>
#token = affine_map<(t, f) -> (t)>
#feature = affine_map<(t, f) -> (f)>

// The vectors of `count` tokens from `start` on: each is its word's plus its position's.
func.func private @embed(%text: !text, %start: index, %count: index, %early: !early_words,
                         %late: !late_words, %positions: !positions) -> !tokens {
  %c0 = arith.constant 0 : index
  %split = arith.constant 32768 : index
  %last = arith.constant 50256 : index
  %blank = tensor.empty(%count) : !tokens
  %x = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel", "parallel"]}
      outs(%blank : !tokens) {
    ^bb0(%unused: f32):
      %t = linalg.index 0 : index
      %f = linalg.index 1 : index
      %position = arith.addi %start, %t : index
      %0 = memref.load %text[%position] : !text
      %1 = arith.index_cast %0 : i32 to index
      // A clamped index is proved to be in bounds, so the kernel needs no check.
      %2 = arith.maxsi %1, %c0 : index
      %word = arith.minsi %2, %last : index
      %is_early = arith.cmpi slt, %word, %split : index
      %meaning = scf.if %is_early -> f32 {
        %3 = tensor.extract %early[%word, %f] : !early_words
        scf.yield %3 : f32
      } else {
        %row = arith.subi %word, %split : index
        %3 = tensor.extract %late[%row, %f] : !late_words
        scf.yield %3 : f32
      }
      %place = tensor.extract %positions[%position, %f] : !positions
      %sum = arith.addf %meaning, %place : f32
      linalg.yield %sum : f32
  } -> !tokens
  return %x : !tokens
}

// Gives each token mean 0 and variance 1, then scales and shifts each feature.
func.func private @layer_norm(%x: !tokens, %gain: !features, %shift: !features) -> !tokens {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %width = arith.constant 768.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %count = tensor.dim %x, %c0 : !tokens
  %zeros = tensor.splat %zero[%count] : !per_token

  %sums = linalg.reduce { arith.addf } ins(%x : !tokens) outs(%zeros : !per_token) dimensions = [1]
  %squares = linalg.generic
      {indexing_maps = [#each, #token, #token], iterator_types = ["parallel", "reduction"]}
      ins(%x, %sums : !tokens, !per_token) outs(%zeros : !per_token) {
    ^bb0(%value: f32, %sum: f32, %total: f32):
      %mean = arith.divf %sum, %width : f32
      %deviation = arith.subf %value, %mean : f32
      %0 = arith.mulf %deviation, %deviation : f32
      %1 = arith.addf %total, %0 : f32
      linalg.yield %1 : f32
  } -> !per_token

  %blank = tensor.empty(%count) : !tokens
  %normal = linalg.generic
      {indexing_maps = [#each, #token, #token, #feature, #feature, #each],
       iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums, %squares, %gain, %shift : !tokens, !per_token, !per_token, !features, !features)
      outs(%blank : !tokens) {
    ^bb0(%value: f32, %sum: f32, %square: f32, %scale: f32, %offset: f32, %unused: f32):
      %mean = arith.divf %sum, %width : f32
      %variance = arith.divf %square, %width : f32
      %deviation = arith.subf %value, %mean : f32
      %0 = arith.addf %variance, %epsilon : f32
      %1 = math.rsqrt %0 : f32
      %standard = arith.mulf %deviation, %1 : f32
      %2 = math.fma %standard, %scale, %offset : f32
      linalg.yield %2 : f32
  } -> !tokens
  return %normal : !tokens
}

// A layer's keys or values, by the column where they start. Positions past `newest` repeat that
// one, so the rest of the cache is never read. This gets no memory: it is fused into its reader.
func.func private @recall(%cache: !cache, %layer: index, %newest: index, %first: index) -> !past {
  %all = bufferization.to_tensor %cache restrict : !cache to tensor<12x1024x1536xf32>
  %past = tensor.generate {
    ^bb0(%s: index, %h: index, %d: index):
      %position = arith.minsi %s, %newest : index
      %column = affine.apply affine_map<(h, d)[first] -> (first + h * 64 + d)>(%h, %d)[%first]
      %element = tensor.extract %all[%layer, %position, %column] : tensor<12x1024x1536xf32>
      tensor.yield %element : f32
  } : !past
  return %past : !past
}

// Adds the tokens' keys and values to the cache. Then each token takes a mean of the values up to
// its own, weighted by how their keys fit its query.
func.func private @attend(%qkv: !qkv, %cache: !cache, %layer: index, %start: index) -> !tokens {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %width = arith.constant 768 : index
  %zero = arith.constant 0.0 : f32
  %never = arith.constant -1.0e30 : f32
  %head_size = arith.constant 64.0 : f32
  %count = tensor.dim %qkv, %c0 : !qkv

  %new = tensor.extract_slice %qkv[0, 768] [%count, 1536] [1, 1] : !qkv to tensor<?x1536xf32>
  %place = memref.subview %cache[%layer, %start, 0] [1, %count, 1536] [1, 1, 1] : !cache to !place
  bufferization.materialize_in_destination %new in writable %place
      : (tensor<?x1536xf32>, !place) -> ()
  %end = arith.addi %start, %count : index
  %newest = arith.subi %end, %c1 : index
  %keys = call @recall(%cache, %layer, %newest, %c0) : (!cache, index, index, index) -> !past
  %values = call @recall(%cache, %layer, %newest, %width) : (!cache, index, index, index) -> !past

  %0 = tensor.extract_slice %qkv[0, 0] [%count, 768] [1, 1] : !qkv to !tokens
  %queries = tensor.expand_shape %0 [[0], [1, 2]] output_shape [%count, 12, 64] : !tokens into !heads
  %no_scores = tensor.splat %zero[%count] : !scores
  %scores = linalg.contract
      indexing_maps = [affine_map<(t, h, s, d) -> (t, h, d)>, affine_map<(t, h, s, d) -> (s, h, d)>,
                       affine_map<(t, h, s, d) -> (t, h, s)>]
      ins(%queries, %keys : !heads, !past) outs(%no_scores : !scores) -> !scores
  %masked = linalg.generic
      {indexing_maps = [affine_map<(t, h, s) -> (t, h, s)>],
       iterator_types = ["parallel", "parallel", "parallel"]}
      outs(%scores : !scores) {
    ^bb0(%score: f32):
      %t = linalg.index 0 : index
      %s = linalg.index 2 : index
      %position = arith.addi %start, %t : index
      %is_past = arith.cmpi sle, %s, %position : index
      %scale = math.rsqrt %head_size : f32
      %scaled = arith.mulf %score, %scale : f32
      %1 = arith.select %is_past, %scaled, %never : f32
      linalg.yield %1 : f32
  } -> !scores
  %shares = linalg.softmax dimension(2) ins(%masked : !scores) outs(%masked : !scores) -> !scores

  %nothing = tensor.splat %zero[%count] : !heads
  %mixed = linalg.contract
      indexing_maps = [affine_map<(t, h, d, s) -> (t, h, s)>, affine_map<(t, h, d, s) -> (s, h, d)>,
                       affine_map<(t, h, d, s) -> (t, h, d)>]
      ins(%shares, %values : !scores, !past) outs(%nothing : !heads) -> !heads
  %joined = tensor.collapse_shape %mixed [[0], [1, 2]] : !heads into !tokens
  return %joined : !tokens
}

// x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
func.func private @gelu(%hidden: !hidden) -> !hidden {
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %bend = arith.constant 0.044715 : f32
  %slope = arith.constant 0.7978845608 : f32
  %active = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel", "parallel"]}
      outs(%hidden : !hidden) {
    ^bb0(%x: f32):
      %square = arith.mulf %x, %x : f32
      %cube = arith.mulf %square, %x : f32
      %0 = math.fma %bend, %cube, %x : f32
      %1 = arith.mulf %slope, %0 : f32
      %2 = math.tanh %1 : f32
      %gate = arith.addf %one, %2 : f32
      %3 = arith.mulf %half, %x : f32
      %4 = arith.mulf %3, %gate : f32
      linalg.yield %4 : f32
  } -> !hidden
  return %active : !hidden
}

func.func private @of_layer(%stack: !vectors, %layer: index) -> !features {
  %row = tensor.extract_slice %stack[%layer, 0] [1, 768] [1, 1] : !vectors to !features
  return %row : !features
}

// Takes the tokens from `start` on through all the layers.
func.func private @layers(
    %embedded: !tokens, %start: index, %cache: !cache,
    %gains_1: !vectors, %shifts_1: !vectors, %qkv_weights: !qkv_weights, %qkv_biases: !qkv_biases,
    %merge_weights: !merge_weights, %merge_biases: !vectors,
    %gains_2: !vectors, %shifts_2: !vectors, %up_weights: !up_weights, %up_biases: !up_biases,
    %down_weights: !down_weights, %down_biases: !vectors) -> !tokens {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %depth = arith.constant 12 : index
  %count = tensor.dim %embedded, %c0 : !tokens
  %output = scf.for %layer = %c0 to %depth step %c1 iter_args(%x = %embedded) -> !tokens {
    // This layer's weights. They are views, so nothing is copied.
    %gain_1 = func.call @of_layer(%gains_1, %layer) : (!vectors, index) -> !features
    %gain_2 = func.call @of_layer(%gains_2, %layer) : (!vectors, index) -> !features
    %shift_1 = func.call @of_layer(%shifts_1, %layer) : (!vectors, index) -> !features
    %shift_2 = func.call @of_layer(%shifts_2, %layer) : (!vectors, index) -> !features
    %merge_bias = func.call @of_layer(%merge_biases, %layer) : (!vectors, index) -> !features
    %down_bias = func.call @of_layer(%down_biases, %layer) : (!vectors, index) -> !features
    %qkv_bias = tensor.extract_slice %qkv_biases[%layer, 0] [1, 2304] [1, 1]
        : !qkv_biases to tensor<2304xf32>
    %up_bias = tensor.extract_slice %up_biases[%layer, 0] [1, 3072] [1, 1]
        : !up_biases to tensor<3072xf32>
    %to_qkv = tensor.extract_slice %qkv_weights[%layer, 0, 0] [1, 768, 2304] [1, 1, 1]
        : !qkv_weights to tensor<768x2304xf32>
    %merge = tensor.extract_slice %merge_weights[%layer, 0, 0] [1, 768, 768] [1, 1, 1]
        : !merge_weights to tensor<768x768xf32>
    %up = tensor.extract_slice %up_weights[%layer, 0, 0] [1, 768, 3072] [1, 1, 1]
        : !up_weights to tensor<768x3072xf32>
    %down = tensor.extract_slice %down_weights[%layer, 0, 0] [1, 3072, 768] [1, 1, 1]
        : !down_weights to tensor<3072x768xf32>
    %blank = tensor.empty(%count) : !tokens

    // Attention, added to the input.
    %a = func.call @layer_norm(%x, %gain_1, %shift_1) : (!tokens, !features, !features) -> !tokens
    %0 = tensor.empty(%count) : !qkv
    %1 = linalg.broadcast ins(%qkv_bias : tensor<2304xf32>) outs(%0 : !qkv) dimensions = [0]
    %qkv = linalg.matmul ins(%a, %to_qkv : !tokens, tensor<768x2304xf32>) outs(%1 : !qkv) -> !qkv
    %mixed = func.call @attend(%qkv, %cache, %layer, %start)
        : (!qkv, !cache, index, index) -> !tokens
    %2 = linalg.broadcast ins(%merge_bias : !features) outs(%blank : !tokens) dimensions = [0]
    %merged = linalg.matmul ins(%mixed, %merge : !tokens, tensor<768x768xf32>)
                            outs(%2 : !tokens) -> !tokens
    %y = linalg.add ins(%x, %merged : !tokens, !tokens) outs(%blank : !tokens) -> !tokens

    // The MLP, added to that.
    %b = func.call @layer_norm(%y, %gain_2, %shift_2) : (!tokens, !features, !features) -> !tokens
    %3 = tensor.empty(%count) : !hidden
    %4 = linalg.broadcast ins(%up_bias : tensor<3072xf32>) outs(%3 : !hidden) dimensions = [0]
    %hidden = linalg.matmul ins(%b, %up : !tokens, tensor<768x3072xf32>)
                            outs(%4 : !hidden) -> !hidden
    %active = func.call @gelu(%hidden) : (!hidden) -> !hidden
    %5 = linalg.broadcast ins(%down_bias : !features) outs(%blank : !tokens) dimensions = [0]
    %update = linalg.matmul ins(%active, %down : !hidden, tensor<3072x768xf32>)
                            outs(%5 : !tokens) -> !tokens
    %z = linalg.add ins(%y, %update : !tokens, !tokens) outs(%x : !tokens) -> !tokens
    scf.yield %z : !tokens
  }
  return %output : !tokens
}

// A number from Gumbel's distribution, by a hash of the seed and the word.
func.func private @gumbel(%seed: i32, %word: i32) -> f32 {
  %c9 = arith.constant 9 : i32
  %c15 = arith.constant 15 : i32
  %c16 = arith.constant 16 : i32
  %odd_1 = arith.constant 0x9E3779B9 : i32
  %odd_2 = arith.constant 0x7FEB352D : i32
  %odd_3 = arith.constant 0x846CA68B : i32
  %half = arith.constant 0.5 : f32
  %steps = arith.constant 8388608.0 : f32
  %0 = arith.muli %word, %odd_1 : i32
  %1 = arith.addi %0, %seed : i32
  %2 = arith.shrui %1, %c16 : i32
  %3 = arith.xori %1, %2 : i32
  %4 = arith.muli %3, %odd_2 : i32
  %5 = arith.shrui %4, %c15 : i32
  %6 = arith.xori %4, %5 : i32
  %7 = arith.muli %6, %odd_3 : i32
  %bits = arith.shrui %7, %c9 : i32
  %8 = arith.uitofp %bits : i32 to f32
  %9 = arith.addf %8, %half : f32
  %uniform = arith.divf %9, %steps : f32
  // -log(-log(1 - uniform)), where log1p keeps the rare large draws exact.
  %10 = arith.negf %uniform : f32
  %11 = math.log1p %10 : f32
  %exponential = arith.negf %11 : f32
  %12 = math.log %exponential : f32
  %gumbel = arith.negf %12 : f32
  return %gumbel : f32
}

// The word with the largest logit + temperature * noise. With Gumbel's noise that is a draw from
// softmax(logits / temperature), and at temperature 0 it is the likeliest word.
func.func private @choose(%logits: !logits, %temperature: f32, %seed: i32) -> tensor<i32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<f32>
  %none = arith.constant dense<0> : tensor<i32>
  %all = bufferization.to_tensor %logits restrict : !logits to tensor<50257xf32>
  %top, %best = linalg.generic
      {indexing_maps = [affine_map<(w) -> (w)>, affine_map<(w) -> ()>, affine_map<(w) -> ()>],
       iterator_types = ["reduction"]}
      ins(%all : tensor<50257xf32>) outs(%lowest, %none : tensor<f32>, tensor<i32>) {
    ^bb0(%logit: f32, %record: f32, %holder: i32):
      %w = linalg.index 0 : index
      %word = arith.index_cast %w : index to i32
      %noise = func.call @gumbel(%seed, %word) : (i32, i32) -> f32
      %score = math.fma %temperature, %noise, %logit : f32
      %wins = arith.cmpf ogt, %score, %record : f32
      %0 = arith.select %wins, %score, %record : f32
      %1 = arith.select %wins, %word, %holder : i32
      linalg.yield %0, %1 : f32, i32
  } -> (tensor<f32>, tensor<i32>)
  return %best : tensor<i32>
}

// A word's logit is how well its embedding fits the token's final vector.
func.func private @unembed(%x: !tokens, %early: !early_words, %late: !late_words, %logits: !logits) {
  %final = tensor.extract_slice %x[0, 0] [1, 768] [1, 1] : !tokens to !features
  %0 = arith.constant dense<0.0> : !early_logits
  %1 = arith.constant dense<0.0> : !late_logits
  %2 = linalg.matvec ins(%early, %final : !early_words, !features)
                     outs(%0 : !early_logits) -> !early_logits
  %3 = linalg.matvec ins(%late, %final : !late_words, !features)
                     outs(%1 : !late_logits) -> !late_logits
  %all = tensor.concat dim(0) %2, %3 : (!early_logits, !late_logits) -> tensor<50257xf32>
  bufferization.materialize_in_destination %all in writable %logits
      : (tensor<50257xf32>, !logits) -> ()
  return
}

// While `reading` a prompt, it takes the block of 16 tokens that holds `position` into the cache.
// Otherwise it takes the one token at `position`, fills in `logits`, and puts the next token in the
// text, so that the host need not wait for it. The weights are named as in the checkpoint.
func.func @step(
    %text: !text, %position: index {kernelpad.default = 0},
    %reading: i1 {kernelpad.default = false},
    %temperature: f32 {kernelpad.default = 0.0, kernelpad.range = [0.0, 1.5]}, %seed: i32,
    %cache: !cache {kernelpad.default = "zeros"}, %logits: !logits,
    %wte_early: !early_words, %wte_late: !late_words, %wpe_weight: !positions,
    %ln_1_weight: !vectors, %ln_1_bias: !vectors,
    %attn_c_attn_weight: !qkv_weights, %attn_c_attn_bias: !qkv_biases,
    %attn_c_proj_weight: !merge_weights, %attn_c_proj_bias: !vectors,
    %ln_2_weight: !vectors, %ln_2_bias: !vectors,
    %mlp_c_fc_weight: !up_weights, %mlp_c_fc_bias: !up_biases,
    %mlp_c_proj_weight: !down_weights, %mlp_c_proj_bias: !vectors,
    %ln_f_weight: !features, %ln_f_bias: !features) {
  %last = arith.constant 1023 : index
  %fits = arith.cmpi ule, %position, %last : index
  cf.assert %fits, "the position is past the end of the text"

  // The masks tell the compiler, too, that no kernel leaves the text or the cache.
  scf.if %reading {
    %count = arith.constant 16 : index
    %blocks = arith.constant 1008 : index  // 0b1111110000
    %start = arith.andi %position, %blocks : index
    %x = func.call @embed(%text, %start, %count, %wte_early, %wte_late, %wpe_weight)
        : (!text, index, index, !early_words, !late_words, !positions) -> !tokens
    %y = func.call @layers(%x, %start, %cache,
        %ln_1_weight, %ln_1_bias, %attn_c_attn_weight, %attn_c_attn_bias,
        %attn_c_proj_weight, %attn_c_proj_bias, %ln_2_weight, %ln_2_bias,
        %mlp_c_fc_weight, %mlp_c_fc_bias, %mlp_c_proj_weight, %mlp_c_proj_bias)
        : (!tokens, index, !cache,
           !vectors, !vectors, !qkv_weights, !qkv_biases, !merge_weights, !vectors,
           !vectors, !vectors, !up_weights, !up_biases, !down_weights, !vectors) -> !tokens
  } else {
    %count = arith.constant 1 : index
    %start = arith.andi %position, %last : index
    %x = func.call @embed(%text, %start, %count, %wte_early, %wte_late, %wpe_weight)
        : (!text, index, index, !early_words, !late_words, !positions) -> !tokens
    %y = func.call @layers(%x, %start, %cache,
        %ln_1_weight, %ln_1_bias, %attn_c_attn_weight, %attn_c_attn_bias,
        %attn_c_proj_weight, %attn_c_proj_bias, %ln_2_weight, %ln_2_bias,
        %mlp_c_fc_weight, %mlp_c_fc_bias, %mlp_c_proj_weight, %mlp_c_proj_bias)
        : (!tokens, index, !cache,
           !vectors, !vectors, !qkv_weights, !qkv_biases, !merge_weights, !vectors,
           !vectors, !vectors, !up_weights, !up_biases, !down_weights, !vectors) -> !tokens
    %final = func.call @layer_norm(%y, %ln_f_weight, %ln_f_bias)
        : (!tokens, !features, !features) -> !tokens
    func.call @unembed(%final, %wte_early, %wte_late, %logits)
        : (!tokens, !early_words, !late_words, !logits) -> ()
    %chosen = func.call @choose(%logits, %temperature, %seed) : (!logits, f32, i32) -> tensor<i32>
    %next = arith.addi %start, %count : index
    %slot = memref.subview %text[%next] [1] [1] : !text to !slot
    bufferization.materialize_in_destination %chosen in writable %slot : (tensor<i32>, !slot) -> ()
  }
  return
}
