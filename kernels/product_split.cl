// The core for Hopper's tensor cores, in CUDA C++ for sm_90a.
//
// A float32 is split into three bfloat16 pieces that add up to it exactly, and
// the six largest of the nine partial products are summed, smallest first. The
// tensor cores truncate their sums, so they get only CHUNK terms at a time, and
// the chunks are added in ordinary float32. A half is one piece as it is.
//
// A work-group stays for many blocks. Its last warpgroup splits the staged operand
// into a ring in shared memory. The other two each split 64 lines of the held
// operand in their registers, and multiply. One that meets a value that cannot be
// split safely does its half of the block again with the tiled core.
//
// A staged operand that many blocks read is split only once: a launch with PACKING
// stores the stages in global memory, and one with PACKED copies them to the ring.
#if CORE == SPLIT_CORE

#define PRODUCT_KERNEL extern "C" __global__ __launch_bounds__(GROUP, PACKING ? 6 : 1) void
#define LOCAL_SIZE (PACKING ? 1 : 2 * TILES_SIZE)

// The tensor cores take 16 terms in a step.
#define STEPS (CHUNK / 16)
// The block's lines of the staged operand.
#define STAGED (HOLD_b ? BLOCK_M : BLOCK_N)
// In a stage of the ring, each of four warps fills one chunk of 32 lines.
#define CHUNKS (128 / STAGED)
#define STAGE_TERMS (CHUNKS * CHUNK)
#define STAGES 4
#define STEP_BYTES (STAGED * 32)
#define CHUNK_BYTES (PIECES * STEPS * STEP_BYTES)
#define STAGE_BYTES (CHUNKS * CHUNK_BYTES)

#define WARP (LOCAL_ID / 32 % 4)
#define LANE (LOCAL_ID % 32)
#define STAGED_CHUNK (WARP / (STAGED / 32))
#define STAGED_GROUP (WARP % (STAGED / 32))
// A quad of threads shares some lines, and each thread has a quarter of a chunk's terms.
#define OWN_TERMS (CHUNK / 4)
#define QUAD (LANE / 4)
#define IN_QUAD (LANE % 4)

#define READER(X, first)                                                                                        \
  struct Reader_##X {                                                                                           \
    typedef Line_##X Line;                                                                                      \
    typedef Term_##X Term;                                                                                      \
    enum { ALONG_K = ALONG_K_##X, WIDTH = VEC_##X, COSTLY_TERMS = COSTLY_TERMS_##X };                           \
    enum { ALONG = ALONG_K ? WIDTH : 1, ACROSS = WIDTH / ALONG };                                               \
    DEVICE Line line(const Params *p, Block block, int i) { return line_##X(p, block.batch, block.first + i); } \
    DEVICE Term term(const Params *p, index_t k) { return term_##X(p, k); }                                     \
    DEVICE void fetch(const Params *p, const input_t *memory, Line line, Term term, input_t *out) { fetch_##X(p, memory, line, term, out); } \
  };
READER(a, top)
READER(b, left)

#if HOLD_b
typedef Reader_b Held;
typedef Reader_a Staged;
#else
typedef Reader_a Held;
typedef Reader_b Staged;
#endif

// Lines can be dealt out in any way. A thread takes runs as long as its loads and stores are wide.
enum { HELD_RUN = Held::ACROSS > 1 || HOLD_b && VEC_c > 1 ? 2 : 1, STAGED_RUN = HOLD_b || Staged::ACROSS > VEC_c ? Staged::ACROSS : VEC_c };
// One of the two lines of a quad, among its warpgroup's 64.
#define HELD_LINE(h) (WARP * 16 + QUAD * HELD_RUN + (h) * (HELD_RUN == 2 ? 1 : 8))
// The line, among 32, that is stored in place 8*l + row.
#define PLACED_LINE(row, l) (((l) / STAGED_RUN * 8 + (row) % 2 * 4 + (row) / 2) * STAGED_RUN + (l) % STAGED_RUN)

template <class T> DEVICE T from_lane(T value, int lane) {
  union { T whole; u32 word[sizeof(T) / 4]; } parts = {value};
  EACH(i, sizeof(T) / 4) parts.word[i] = __shfl_sync(~0u, parts.word[i], lane);
  return parts.whole;
}

// Walks over the stages of all the work-group's blocks, reading a thread's share of the held or the staged operand.
//
// The order of the terms in a step is free, and the four that wgmma wants from a thread
// are taken to be neighbours. A thread reads those of each step or, with BY_ROWS, the
// eight that make a row in shared memory, so that 8 lanes read one run of lines.
template <class Reader, bool IS_HELD> struct Cursor {
  enum { LINES = IS_HELD ? 2 : 4, BY_ROWS = !IS_HELD && !Reader::ALONG_K };
  enum { ALONG = Reader::ALONG, ACROSS = Reader::ACROSS, IN_WORD = 4 / sizeof(input_t), WORDS = (Reader::WIDTH + IN_WORD - 1) / IN_WORD };

  // Halves stay as they were loaded, so that nothing waits for a load before its values are due.
  struct Values {
    u32 word[LINES / ACROSS][OWN_TERMS / ALONG][WORDS];
    __device__ __forceinline__ u32 bits(int line, int term) {
      int i = line % ACROSS + term % ALONG;
      return word[line / ACROSS][term / ALONG][i / IN_WORD] >> i % IN_WORD * 16;
    }
  };

  const Params *p;
  const input_t *memory;
  index_t index, k, k_end;
  typename Reader::Line lines[LINES / ACROSS];

  __device__ bool live() { return index < (index_t)p->grid.count; }

  __device__ __forceinline__ void enter(Block block) {
    k = block.k_start, k_end = block.k_end;
    UNROLL for (int l = 0; l < LINES; l += ACROSS)
      lines[l / ACROSS] = Reader::line(p, block, IS_HELD ? TEAM * 64 + HELD_LINE(l) : STAGED_GROUP * 32 + PLACED_LINE(BY_ROWS ? LANE % 8 : QUAD, l));
  }

  __device__ __forceinline__ void open(index_t at) {
    index = at, k = k_end = 0;
    if (live()) enter(locate_block(&p->grid, index));
  }

  __device__ __forceinline__ void advance() {
    if (__builtin_expect((k += STAGE_TERMS) >= k_end, 0)) open(index + gridDim.x);
  }

  // Where a thread's term e lies among each 32.
  DEVICE int place(int e) { return BY_ROWS ? LANE / 16 * 16 + e % 8 / 2 * 4 + LANE / 8 % 2 * 2 + e % 2 : e % 8 / 4 * 16 + IN_QUAD * 4 + e % 4; }

  template <bool WHOLE> __device__ __forceinline__ void fetch_from(index_t start, Values *values) {
    typename Reader::Term terms[OWN_TERMS];
    UNROLL for (int e = 0; e < OWN_TERMS; e += ALONG) {
      // Where that is cheaper, each lane locates one term for all.
      index_t first = start + e / 8 * 32;
      terms[e] = Reader::COSTLY_TERMS ? from_lane(Reader::term(p, first + LANE), place(e)) : Reader::term(p, first + place(e));
    }
    UNROLL for (int e = 0; e < OWN_TERMS; e += ALONG) EACH(l, LINES / ACROSS) {
      union { u32 word[4]; input_t value[4]; } got = {};
      if (WHOLE || start + e / 8 * 32 + place(e) < k_end) Reader::fetch(p, memory, lines[l], terms[e], got.value);
      EACH(i, WORDS) values->word[l][e / ALONG][i] = got.word[i];
    }
  }

  __device__ __forceinline__ void fetch(int chunk, Values *values) {
    index_t start = k + chunk * CHUNK;
    if (__builtin_expect(start + CHUNK <= k_end, 1)) fetch_from<true>(start, values);
    else fetch_from<false>(start, values);
  }
};

// The extremes of the magnitudes that have been split, zeros and NaNs aside.
struct Range {
  u32 least = ~0u, greatest = 0;
  // From 2^-56 to 2^48, no piece or product fades out, and no sum overflows.
  __device__ bool safe() { return least >= ((127u - 56) << 24) - 1 && max(greatest & 0x7fff, greatest >> 16 & 0x7fff) < (127u + 48) << 7; }
};

// Splits two neighbouring terms into a register for each piece, the largest first.
template <class Values> DEVICE void split(Values *values, int line, int term, u32 pieces[PIECES], Range *range) {
#if PIECES == 1
  pieces[0] = values->bits(line, term) & 0xffff | values->bits(line, term + 1) << 16;
#else
  float x = as_float(values->bits(line, term)), y = as_float(values->bits(line, term + 1));
  range->least = min(range->least, min(2 * as_uint(x) - 1, 2 * as_uint(y) - 1));
  EACH(i, 2) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pieces[i]) : "f"(y), "f"(x));
    x -= as_float(pieces[i] << 16), y -= as_float(pieces[i] & 0xffff0000);
  }
  pieces[2] = __byte_perm(as_uint(x), as_uint(y), 0x7632);
  asm("max.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(range->greatest) : "r"(pieces[0]));
#endif
}

// The ring, by addresses in shared memory. Each stage has a barrier for being full and one for being empty.
struct Ring {
  u32 stages, turn;
  __device__ u32 stage() { return stages + turn % STAGES * STAGE_BYTES; }
  __device__ u32 full() { return stages + STAGES * STAGE_BYTES + turn % STAGES * 16; }
  __device__ u32 empty() { return full() + 8; }
  __device__ u32 lap() { return turn / STAGES % 2; }
};

DEVICE void await(u32 barrier, u32 parity) {
  asm volatile("{ .reg .pred done; retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra retry; }" ::"r"(barrier), "r"(parity) : "memory");
}

DEVICE void arrive_as_warp(u32 barrier) {
  __syncwarp();
  if (LANE == 0) asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

typedef Cursor<Staged, false> StagedCursor;

// A step of a piece is stored in wgmma's unswizzled layout: 128 bytes for each 8 lines and 8 terms.
// An unsafe value becomes NaN, which tells the multiplying warps through their sums.
DEVICE void stage_chunk(StagedCursor::Values *values, u32 stage) {
  enum { BY_ROWS = StagedCursor::BY_ROWS };
  Range range;
  u32 to = stage + STAGED_CHUNK * CHUNK_BYTES + STAGED_GROUP * 1024;
  to += BY_ROWS ? LANE / 16 * STEP_BYTES + LANE % 16 * 16 : LANE * 16;
  EACH(n, 2 * STEPS) {
    u32 pieces[4][PIECES];
    EACH(i, 4) {
      if (BY_ROWS) split(values, n % 4, n / 4 * 8 + 2 * i, pieces[i], &range);
      else split(values, n % 2 * 2 + i / 2, n / 2 * 4 + i % 2 * 2, pieces[i], &range);
    }
    if (n == 2 * STEPS - 1 && !range.safe()) pieces[0][0] = ~0u;
#define STORE_ROWS(instruction, offset)                                                            \
  asm volatile(instruction " [%0], {%1, %2, %3, %4};" ::"r"(to + i * STEPS * STEP_BYTES + offset), \
               "r"(pieces[0][i]), "r"(pieces[1][i]), "r"(pieces[2][i]), "r"(pieces[3][i]) : "memory")
    EACH(i, PIECES) {
      if (BY_ROWS) STORE_ROWS("st.shared.v4.b32", n / 4 * 2 * STEP_BYTES + n % 4 * 256);
      else STORE_ROWS("stmatrix.sync.aligned.m8n8.x4.shared.b16", n / 2 * STEP_BYTES + n % 2 * 512);
    }
  }
}

// The loads for two stages are in flight.
DEVICE void stage_operand(const Params *p, const input_t *memory, Ring ring) {
  StagedCursor next = {p, memory};
  StagedCursor::Values values[2];
  bool live[2];
  next.open(GROUP_ID);
  EACH(r, 2) live[r] = next.live(), next.fetch(STAGED_CHUNK, values + r), next.advance();
  for (;;) EACH(r, 2) {
    if (!live[r]) return;
    await(ring.empty(), ring.lap() ^ 1);
    stage_chunk(values + r, ring.stage());
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    arrive_as_warp(ring.full());
    ring.turn++;
    live[r] = next.live(), next.fetch(STAGED_CHUNK, values + r), next.advance();
  }
}

// Packed stages are in the order batch, part, block of lines, terms.
#define PACKED_BLOCKS (((HOLD_b ? (u32)p->grid.m : (u32)p->grid.n) + STAGED - 1) / STAGED)
#define PACKED_STAGES (((u32)p->grid.part_k + STAGE_TERMS - 1) / STAGE_TERMS)

DEVICE void pack_stage(const Params *p, const input_t *memory, u8 *packed) {
  SHARED ALIGNED(128) uint4 stage[STAGE_BYTES / 16];
  u32 column = GROUP_ID / PACKED_STAGES;
  Block block = locate_part(&p->grid, column / PACKED_BLOCKS);
  block.top = block.left = column % PACKED_BLOCKS * STAGED;
  block.k_start += GROUP_ID % PACKED_STAGES * STAGE_TERMS;
  StagedCursor source = {p, memory};
  StagedCursor::Values values;
  source.enter(block);
  source.fetch(STAGED_CHUNK, &values);
  stage_chunk(&values, __cvta_generic_to_shared(stage));
  __syncthreads();
  EACH(i, STAGE_BYTES / 16 / GROUP) ((uint4 *)(packed + (u64)GROUP_ID * STAGE_BYTES))[i * GROUP + LOCAL_ID] = stage[i * GROUP + LOCAL_ID];
}

DEVICE void copy_stages(const Params *p, const u8 *packed, Ring ring) {
  for (index_t index = GROUP_ID; index < (index_t)p->grid.count; index += gridDim.x) {
    Block block = locate_block(&p->grid, index);
    u64 column = (block.batch * p->grid.parts.size + block.part) * PACKED_BLOCKS + (HOLD_b ? block.top : block.left) / STAGED;
    const u8 *from = packed + column * PACKED_STAGES * STAGE_BYTES;
    for (index_t k = block.k_start; k < block.k_end; k += STAGE_TERMS, from += STAGE_BYTES, ring.turn++) {
      await(ring.empty(), ring.lap() ^ 1);
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                   "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3], %1, [%0];"
                   ::"r"(ring.full()), "n"(STAGE_BYTES), "r"(ring.stage()), "l"(__cvta_generic_to_global(from)) : "memory");
    }
  }
}

#define SUMS (STAGED / 2)
#define BIND_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define BIND_16(i) BIND_4(i), BIND_4(i + 4), BIND_4(i + 8), BIND_4(i + 12)
#define NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32 NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_64 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
                          ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#if FLOAT16
#define PIECE_TYPES ".f16.f16"
#else
#define PIECE_TYPES ".bf16.bf16"
#endif
#define WGMMA(shape, operands, ...)                                                    \
  asm volatile("wgmma.mma_async.sync.aligned." shape ".f32" PIECE_TYPES " " operands ", 1, 1, 0;" \
               : __VA_ARGS__ : "r"(held[0]), "r"(held[1]), "r"(held[2]), "r"(held[3]), "l"(descriptor), "n"(ADD))

// Starts d = held * staged, plus d with ADD. A descriptor has, in units of 16 bytes, the address
// in bits 0 to 13, the stride along the terms from bit 16, and that along the lines from bit 32.
template <int ADD> DEVICE void start_step(float *d, const u32 *held, u32 staged) {
  u64 descriptor = (u64)(256 / 16) << 32 | staged;
#if STAGED == 32
  WGMMA("m64n32k16", "{" NAMES_16 "}, {%16, %17, %18, %19}, %20, %21", BIND_16(0));
#elif STAGED == 64
  WGMMA("m64n64k16", "{" NAMES_32 "}, {%32, %33, %34, %35}, %36, %37", BIND_16(0), BIND_16(16));
#else
  WGMMA("m64n128k16", "{" NAMES_64 "}, {%64, %65, %66, %67}, %68, %69", BIND_16(0), BIND_16(16), BIND_16(32), BIND_16(48));
#endif
}

// With FINE, the first step has sums of its own, so that no term is truncated twice. They
// start from what the last addition to the total lost.
DEVICE void multiply_chunk(float total[SUMS], float lost[SUMS], u32 held[PIECES][STEPS][4], u32 staged) {
  float chunk[SUMS], *sums = PIECES == 1 ? total : chunk;
  // The empty statements keep the compiler from moving work on these registers in among the steps.
  EACH(i, PIECES) EACH(step, STEPS) EACH(r, 4) asm volatile("" : "+r"(held[i][step][r]));
  if (FINE) EACH(i, SUMS) asm volatile("" : "+f"(lost[i]));
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  UNROLL for (int order = PIECES - 1; order >= 0; order--) EACH(i, order + 1) EACH(step, STEPS) {
    u32 from = staged + ((order - i) * STEPS + step) * (STEP_BYTES / 16);
    if (order == 2 && i == 0 && step == FINE) start_step<0>(sums, held[i][step], from);
    else start_step<1>(step < FINE ? lost : sums, held[i][step], from);
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  EACH(i, SUMS) asm volatile("" : "+f"(sums[i]));
  if (FINE) EACH(i, SUMS) asm volatile("" : "+f"(lost[i]));
  if (PIECES > 1) EACH(i, SUMS) {
    float before = total[i], added = FINE ? lost[i] + chunk[i] : chunk[i];
    total[i] += added;
    if (FINE) lost[i] = added - (total[i] - before);
  }
}

DEVICE bool any_in_warpgroup(bool mine) {
  u32 any;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, %2, 128, p; selp.u32 %0, 1, 0, p; }" : "=r"(any) : "r"((u32)mine), "r"(TEAM + 1) : "memory");
  return any;
}

// Where a thread's sums lie: h counts its two held lines, and s its staged ones.
#define STAGED_LINE(s) ((s) / 8 * 32 + PLACED_LINE(IN_QUAD * 2 + (s) / 4 % 2, (s) % 4))
#define TOTAL(h, s) total[((s) / 8 * 4 + (s) % 4) * 4 + (h) * 2 + (s) / 4 % 2]
#define TOTAL_TURNED(s, h) TOTAL(h, s)

DEVICE void multiply_blocks(PRODUCT_OPERANDS, sum_t *tiles, Ring ring) {
  Cursor<Held, true> next = {p, HOLD_b ? b : a};
  Cursor<Held, true>::Values values[CHUNKS];
  next.open(GROUP_ID);
  EACH(chunk, CHUNKS) next.fetch(chunk, values + chunk);
  for (index_t index = GROUP_ID; index < (index_t)p->grid.count; index += gridDim.x) {
    float total[SUMS] = {}, lost[SUMS] = {};
    Range range;
    for (index_t left = next.k_end - next.k; left > 0; left -= STAGE_TERMS, ring.turn++) {
      // The shuffle tells the compiler that all lanes agree.
      u32 staged = __shfl_sync(~0u, (ring.stage() & 0x3ffff) / 16 | 128 / 16 << 16, 0);
      next.advance();
      EACH(chunk, CHUNKS) {
        u32 held[PIECES][STEPS][4];
        EACH(step, STEPS) EACH(r, 4) {
          u32 pieces[PIECES];
          split(values + chunk, r % 2, 4 * step + r / 2 * 2, pieces, &range);
          EACH(i, PIECES) held[i][step][r] = pieces[i];
        }
        next.fetch(chunk, values + chunk);
        if (chunk == 0) await(ring.full(), ring.lap());
        if (chunk * CHUNK < left) multiply_chunk(total, lost, held, staged + chunk * (CHUNK_BYTES / 16));
      }
      arrive_as_warp(ring.empty());
    }

    Block block = locate_block(&p->grid, index);
    (HOLD_b ? block.left : block.top) += TEAM * 64;
    float probe = 0;
    EACH(i, SUMS) probe += total[i];
    if (PIECES > 1 && any_in_warpgroup(probe != probe || !range.safe())) {
      multiply_block(p, c, a, b, bias, packed, tiles + TEAM * TILES_SIZE, block);
      continue;
    }
#if HOLD_b
    STORE_SUMS(block, SUMS / 2, 2, TOTAL_TURNED, STAGED_LINE, HELD_LINE)
#else
    STORE_SUMS(block, 2, SUMS / 2, TOTAL, HELD_LINE, STAGED_LINE)
#endif
  }
}

DEVICE void product(PRODUCT_OPERANDS, sum_t *tiles) {
#if PACKING
  pack_stage(p, HOLD_b ? a : b, packed);
#else
  // sm_90a allows more than 48 KiB of static shared memory.
  SHARED ALIGNED(128) struct { u8 stages[STAGES * STAGE_BYTES]; u64 barriers[2 * STAGES]; } memory;
  Ring ring = {__shfl_sync(~0u, (u32)__cvta_generic_to_shared(&memory), 0)};
  if (LOCAL_ID == 0) {
    for (Ring each = ring; each.turn < STAGES; each.turn++)
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1; mbarrier.init.shared::cta.b64 [%2], 8;" ::"r"(each.full()), "n"(PACKED ? 1 : 4), "r"(each.empty()) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  // Wide blocks need more than an even share of the registers for their sums.
  const int UNEVEN = PACKED || PIECES > 1 && (1 + FINE) * SUMS == 64, REGISTERS = PACKED ? 232 : 200;
  if (__shfl_sync(~0u, TEAM, 0) == 2) {
    if (UNEVEN) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(504 - 2 * REGISTERS));
    if (!PACKED) stage_operand(p, HOLD_b ? a : b, ring);
    else if (THREAD == 0) copy_stages(p, packed, ring);
  } else {
    if (UNEVEN) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
    multiply_blocks(p, c, a, b, bias, packed, tiles, ring);
  }
#endif
}

#endif
