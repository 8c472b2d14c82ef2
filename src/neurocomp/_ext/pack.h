/* A pack is 64 bytes of numbers: vf holds 16 floats, vd 8 doubles, and vr is the one of the two
 * that this build's `real` is. The lane count is the same on every machine; only the number of
 * registers behind a pack differs, so the kernels never ask which instruction set they run on. */
#ifndef NEUROCOMP_PACK_H
#define NEUROCOMP_PACK_H

#include <math.h>
#include <string.h>

/* NATIVE is a register's size in bytes. ROWS packs of running sums fit in the registers. */
#if !defined(__GNUC__) || defined(NEUROCOMP_ONE_LANE)
#define NATIVE 0
#define ROWS 2
#elif defined(__AVX512F__)
#define NATIVE 64
#define ROWS 8
#define X86(op, s) _mm512_##op##_p##s
#elif defined(__AVX2__)
#define NATIVE 32
#define ROWS 4
#define X86(op, s) _mm256_##op##_p##s
#else
#define NATIVE 16
#define ROWS 2
#ifdef __SSE2__
#define X86(op, s) _mm_##op##_p##s
#endif
#endif

#define WIDE (ROWS == 8 ? 2 : 1) /* and so do this many times as many */

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline, unused))
#define UNROLL _Pragma("GCC unroll 16")
#define lowest_bit(bits) __builtin_ctzll(bits)
#define prefetch(p) __builtin_prefetch(p, 0, 2)
#else
#include <intrin.h>
#define INLINE static __forceinline
#define UNROLL
#define prefetch(p)
INLINE int lowest_bit(unsigned long long bits)
    { unsigned long at; _BitScanForward64(&at, bits); return at; }
#endif

#if NATIVE
#define REGISTER(type) type __attribute__((vector_size(NATIVE)))
#define PICK(s, a, b, x, y) /* a < b ? x : y */ \
    (__typeof__(x))(((a < b) & (__typeof__(a < b))x) | (~(a < b) & (__typeof__(a < b))y))
#define KNOWN(a, x) /* a is NaN ? 0 : x */ (__typeof__(x))((a == a) & (__typeof__(a == a))x)
#else
#define KNOWN(a, x) (a == a ? x : 0)
#define REGISTER(type) type
#define PICK(s, a, b, x, y) (a < b ? x : y)
#endif

#ifdef X86
#include <immintrin.h>
#define LESSER(s, a, b) X86(min, s)(a, b)
#define GREATER(s, a, b) X86(max, s)(a, b)
#define ROOT(v, s) BY_PART(v, X86(sqrt, s)(a.part[i]))
#else
#define LESSER(s, a, b) PICK(s, a, b, a, b)
#define GREATER(s, a, b) PICK(s, b, a, a, b)
#define ROOT(v, s) BY_LANE(v, (v##_lane)sqrt(LANE(v, a, i)))
#endif

#define EACH(i, n) UNROLL for (int i = 0; i < (int)(n); i++)
#define PARTS(v) (64 / sizeof(v##_part))
#define WIDTH(v) (sizeof(v##_part) / sizeof(v##_lane))
#define LANE(v, a, i) ((v##_lane *)&a)[i]
#define BY_PART(v, value) { v r; EACH(i, PARTS(v)) r.part[i] = value; return r; }
#define BY_LANE(v, value) { v r; EACH(i, 64 / sizeof(v##_lane)) LANE(v, r, i) = value; return r; }
#define SCALAR_MIN(a, b) (a < b ? a : b)
#define SCALAR_ADD(a, b) (a + b)

/* The operations that cross lanes or touch part of a pack, where x86 has a shorter way. */
#if NATIVE == 64
#undef PICK
#define PICK(s, a, b, x, y) X86(mask_blend, s)(_mm512_cmp_p##s##_mask(a, b, _CMP_LT_OQ), y, x)
#define AT_MOST(v, s) return _mm512_cmp_p##s##_mask(a.part[0], b.part[0], _CMP_LE_OQ);
#define FOLD(v, s, op, scalar) return X86(reduce_##op, s)(a.part[0]);
#define LOAD_SOME(v, s) BY_PART(v, X86(maskz_loadu, s)((1u << n) - 1, p))
#define STORE_SOME(v, s) X86(mask_storeu, s)(p, (1u << n) - 1, a.part[0]);
#else
#ifdef X86
#define AT_MOST(v, s) unsigned bits = 0; \
    EACH(i, PARTS(v)) \
        bits |= X86(movemask, s)((v##_part)(a.part[i] <= b.part[i])) << i * WIDTH(v); \
    return bits;
#else
#define AT_MOST(v, s) unsigned bits = 0; \
    EACH(i, 64 / sizeof(v##_lane)) bits |= (LANE(v, a, i) <= LANE(v, b, i)) << i; \
    return bits;
#endif
#define FOLD(v, s, op, scalar) v##_lane x[WIDTH(v)]; \
    EACH(i, PARTS(v) - 1) a.part[0] = v##_##op##_part(a.part[0], a.part[i + 1]); \
    memcpy(x, a.part, sizeof x); \
    UNROLL for (int n = WIDTH(v) / 2; n; n /= 2) EACH(i, n) x[i] = scalar(x[i], x[i + n]); \
    return x[0];
#if NATIVE == 32
#define FIRST(v, i) (__m256i)(v##_load(v##_numbers).part[i] < (v##_lane)(int)n)
#define LOAD_SOME(v, s) BY_PART(v, X86(maskload, s)(p + i * WIDTH(v), FIRST(v, i)))
#else
#define LOAD_SOME(v, s) BY_LANE(v, i < n ? p[i] : 0)
#endif
#define STORE_SOME(v, s) EACH(i, 64 / sizeof(v##_lane)) if (i < n) p[i] = LANE(v, a, i);
#endif

#define DEFINE_PACK(v, type, s) \
    typedef type v##_lane; \
    typedef REGISTER(type) v##_part; \
    typedef struct { v##_part part[PARTS(v)]; } v; \
    static const type v##_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}; \
    INLINE v##_part v##_add_part(v##_part a, v##_part b) { return a + b; } \
    INLINE v##_part v##_min_part(v##_part a, v##_part b) { return LESSER(s, a, b); } \
    INLINE v##_part v##_load_part(const type *p) \
        { v##_part a; memcpy(&a, p, sizeof a); return a; } \
    INLINE void v##_store_part(type *p, v##_part a) { memcpy(p, &a, sizeof a); } \
    INLINE v v##_load(const type *p) BY_PART(v, v##_load_part(p + i * WIDTH(v))) \
    INLINE void v##_store(type *p, v a) \
        { EACH(i, PARTS(v)) v##_store_part(p + i * WIDTH(v), a.part[i]); } \
    INLINE v v##_load_some(const type *p, int n) { LOAD_SOME(v, s) } \
    INLINE void v##_store_some(type *p, v a, int n) { STORE_SOME(v, s) } \
    INLINE v v##_all(type x) BY_PART(v, x - (v##_part){0}) \
    INLINE v v##_add(v a, v b) BY_PART(v, a.part[i] + b.part[i]) \
    INLINE v v##_sub(v a, v b) BY_PART(v, a.part[i] - b.part[i]) \
    INLINE v v##_mul(v a, v b) BY_PART(v, a.part[i] * b.part[i]) \
    INLINE v v##_div(v a, v b) BY_PART(v, a.part[i] / b.part[i]) \
    INLINE v v##_fma(v a, v b, v c) BY_PART(v, a.part[i] * b.part[i] + c.part[i]) \
    INLINE v v##_min(v a, v b) BY_PART(v, LESSER(s, a.part[i], b.part[i])) \
    INLINE v v##_max(v a, v b) BY_PART(v, GREATER(s, a.part[i], b.part[i])) \
    INLINE v v##_abs(v a) BY_PART(v, GREATER(s, -a.part[i], a.part[i])) \
    INLINE v v##_sqrt(v a) ROOT(v, s) \
    INLINE v v##_if_less(v a, v b, v x, v y) \
        BY_PART(v, PICK(s, a.part[i], b.part[i], x.part[i], y.part[i])) \
    INLINE v v##_if_known(v a, v x) BY_PART(v, KNOWN(a.part[i], x.part[i])) \
    INLINE unsigned v##_at_most(v a, v b) { AT_MOST(v, s) } \
    INLINE type v##_least(v a) { FOLD(v, s, min, SCALAR_MIN) } \
    INLINE type v##_sum(v a) { FOLD(v, s, add, SCALAR_ADD) }

DEFINE_PACK(vf, float, s)
DEFINE_PACK(vd, double, d)

/* Overwrites each lane's low bits, those set in `room`, with a tag. */
typedef REGISTER(int) tag_part;
INLINE vf_part tag_part_of(vf_part a, int room, int tag) {
    tag_part bits;
    memcpy(&bits, &a, sizeof a);
    bits = (bits & ~room) | tag;
    memcpy(&a, &bits, sizeof a);
    return a;
}
INLINE vf vf_tagged(vf a, int room, int tag) BY_PART(vf, tag_part_of(a.part[i], room, tag))
INLINE int tag_of(float a, int room) { int bits; memcpy(&bits, &a, 4); return bits & room; }

/* Deals the lanes of two registers, laid end to end, into the even ones and the odd ones. */
INLINE void deal_parts(vf_part a, vf_part b, vf_part *evens, vf_part *odds) {
#if NATIVE == 64
    __m512i at = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    *evens = _mm512_permutex2var_ps(a, at, b);
    *odds = _mm512_permutex2var_ps(a, _mm512_add_epi32(at, _mm512_set1_epi32(1)), b);
#elif NATIVE == 32
    *evens = (vf_part)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xD8);
    *odds = (vf_part)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0xDD), 0xD8);
#elif NATIVE
    *evens = (vf_part){a[0], a[2], b[0], b[2]};
    *odds = (vf_part){a[1], a[3], b[1], b[3]};
#else
    *evens = a, *odds = b;
#endif
}

/* Operations on as many packs as they have lanes, which cost a fraction of that many operations
 * across lanes. They overwrite. */
#define DEFINE_TRANSPOSE(v, deal, n) \
    INLINE void v##_deal(v a, v b, v *evens, v *odds) { \
        v##_part all[2 * PARTS(v)]; \
        EACH(i, PARTS(v)) all[i] = a.part[i], all[PARTS(v) + i] = b.part[i]; \
        EACH(i, PARTS(v)) deal(all[2 * i], all[2 * i + 1], evens->part + i, odds->part + i); \
    } \
    INLINE void v##_transpose(v *a) { \
        EACH(round, n == 16 ? 4 : 3) { \
            v b[n]; \
            EACH(i, n / 2) v##_deal(a[2 * i], a[2 * i + 1], b + i, b + n / 2 + i); \
            EACH(i, n) a[i] = b[i]; \
        } \
    }
DEFINE_TRANSPOSE(vf, deal_parts, 16)
#define FOLD_EACH(op) \
    EACH(round, 4) EACH(i, 8 >> round) \
        { vf evens, odds; vf_deal(a[2 * i], a[2 * i + 1], &evens, &odds); a[i] = op(evens, odds); } \
    return a[0];
INLINE vf vf_sums(vf *a) { FOLD_EACH(vf_add) }
INLINE vf vf_leasts(vf *a) { FOLD_EACH(vf_min) }

/* One register of floats, for sums whose lanes are added up in the end: more of those fit. */
#define PART_LANES ((int)WIDTH(vf))
INLINE vf_part part_zeros(void) { return (vf_part){0}; }
INLINE vf_part part_fma(vf_part a, vf_part b, vf_part c) { return a * b + c; }
INLINE vf_part part_load(const float *p) {
    vf_part a = vf_load_part(p);
#ifdef X86
    __asm__("" : "+v"(a)); /* or GCC loads it again for each use */
#endif
    return a;
}
INLINE vf_part add_pairs(vf_part a, vf_part b) { deal_parts(a, b, &a, &b); return a + b; }
INLINE void add_four_sums(float *out, const vf_part *four) {
    float sums[4];
#if NATIVE
    vf_part a = add_pairs(add_pairs(four[0], four[1]), add_pairs(four[2], four[3]));
    UNROLL for (int n = PART_LANES; n > 4; n /= 2) a = add_pairs(a, a);
    four = &a;
#endif
    memcpy(sums, four, sizeof sums);
    EACH(i, 4) out[i] += sums[i];
}

/* Conversions between the first half of a float pack and a double pack. */
#if NATIVE == 64
INLINE vd vd_widen(vf a) BY_PART(vd, _mm512_cvtps_pd(_mm512_castps512_ps256(a.part[0])))
INLINE vd vd_load_floats(const float *p) BY_PART(vd, _mm512_cvtps_pd(_mm256_loadu_ps(p)))
INLINE void vd_store_floats(float *p, vd a) { _mm256_storeu_ps(p, _mm512_cvtpd_ps(a.part[0])); }
#elif NATIVE == 32
INLINE vd vd_widen(vf a) BY_PART(vd, _mm256_cvtps_pd(
    i ? _mm256_extractf128_ps(a.part[0], 1) : _mm256_castps256_ps128(a.part[0])))
INLINE vd vd_load_floats(const float *p) BY_PART(vd, _mm256_cvtps_pd(_mm_loadu_ps(p + 4 * i)))
INLINE void vd_store_floats(float *p, vd a)
    { EACH(i, 2) _mm_storeu_ps(p + 4 * i, _mm256_cvtpd_ps(a.part[i])); }
#else
INLINE vd vd_widen(vf a) BY_LANE(vd, LANE(vf, a, i))
INLINE vd vd_load_floats(const float *p) BY_LANE(vd, p[i])
INLINE void vd_store_floats(float *p, vd a) { EACH(i, 8) p[i] = (float)LANE(vd, a, i); }
#endif

#if REAL_BITS == 32
typedef float real;
DEFINE_PACK(vr, float, s)
#define REAL_LANES 16
#define vr_store_floats vr_store
#define vd_load_reals vd_load_floats
#define vd_load_some_reals(p, n) vd_widen(vf_load_some(p, n))
#define deal_real_parts deal_parts
#else
typedef double real;
DEFINE_PACK(vr, double, d)
#define REAL_LANES 8
INLINE void vr_store_floats(float *p, vr a) { vd b; memcpy(&b, &a, 64); vd_store_floats(p, b); }
#define vd_load_reals vd_load
#define vd_load_some_reals vd_load_some
INLINE void deal_real_parts(vr_part a, vr_part b, vr_part *evens, vr_part *odds) {
#if NATIVE == 64
    *evens = _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b);
    *odds = _mm512_permutex2var_pd(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b);
#elif NATIVE == 32
    *evens = _mm256_permute4x64_pd(_mm256_unpacklo_pd(a, b), 0xD8);
    *odds = _mm256_permute4x64_pd(_mm256_unpackhi_pd(a, b), 0xD8);
#elif NATIVE
    *evens = (vr_part){a[0], b[0]}, *odds = (vr_part){a[1], b[1]};
#else
    *evens = a, *odds = b;
#endif
}
#endif
DEFINE_TRANSPOSE(vr, deal_real_parts, REAL_LANES)

/* Kernels pass constant flags to their helpers to specialise a loop, which needs real inlining. */
#ifdef __GNUC__
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline, unused))
#endif

#endif
